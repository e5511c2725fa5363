#pragma once

// What the kernels on the vector cores share.

#include "cubesim/sim/api/kernel.h"

namespace cubesim {

/// A kernel on the vector cores, whose main input `x` is fp16, bf16 or fp32.
class VectorKernel : public Kernel {
 protected:
  VectorKernel() : Kernel(CoreMix::vector) {}

  void settle_dtype(Plan& plan) {
    plan.instruction_limit = kMaxInstructionLimit;
    dtype.default_to(plan.format_of("x", {dtype}).dtype);
    if (!is_float(dtype)) refuse("dtype is {}, but must be fp16, bf16 or fp32", name(*dtype));
  }

  /// Refuses a tile whose buffers need more than UB has.
  static void require_room(const Chip& chip, Index bytes, Index tile, Index stages) {
    if (bytes <= chip.buffers[UB]) return;
    refuse("the tile does not fit: UB needs {} B and has {} B, for {} elements in {} stage{}",
           bytes, chip.buffers[UB], tile, stages, stages == 1 ? "" : "s");
  }

  Param<DType> dtype{*this, "dtype", DType::fp16, "of the tensors: fp16, bf16 or fp32"};
};

inline constexpr Limits kTileLimits{1, 1 << 24};
inline constexpr Limits kStageLimits{1, 4};

/// Offers the usual values of a vector kernel's parameters for tuning.
inline void tune_tile(Plan& plan, const Param<Index>& tile, const Param<Index>& stages,
                      const Param<Index>& cores, Index most_cores) {
  plan.tune(tile, doublings(256, 1 << 17));
  plan.tune(stages, {1, 2, 3, 4});
  plan.tune(cores, doublings(1, most_cores));
}

/// Share `index` of `count` contiguous ones of `extent`, cut at multiples of `unit`. It may be
/// empty.
inline Span share_of(Index index, Index count, Index extent, Index unit) {
  const Index units = ceil_div(extent, unit);
  const auto edge = [&](Index share) {
    return std::min((share * (units / count) + std::min(share, units % count)) * unit, extent);
  };
  return {edge(index), edge(index + 1) - edge(index)};
}

/// One core's share.
inline Span share_of(const Core& core, Index extent, Index unit = 1) {
  return share_of(core.block(), core.blocks(), extent, unit);
}

/// Visits the rows and columns of each tile in one core's share of a matrix, row by row.
template <class Visit>
void for_own_tiles(const Core& core, Shape matrix, Shape tile, Visit visit) {
  const Cuts down(matrix.rows, tile.rows);
  const Cuts across(matrix.cols, tile.cols);
  const Span share = share_of(core, down.size() * across.size());
  for (Index i = share.begin; i < share.end(); ++i)
    visit(down[i / across.size()], across[i % across.size()]);
}

}  // namespace cubesim

#pragma once

#include "cubesim/sim/api/kernel.h"

namespace cubesim {

/// Multiplies tiles of L1 through double-buffered L0A and L0B, as deep a step at a time as fits.
class Multiplier {
 public:
  /// For products of up to `largest`.
  Multiplier(Core& core, DType dtype, Shape largest)
      : step_(step_for(core.chip(), dtype, largest)),
        a_(core, "a_l0", kStages, dtype, {largest.rows, step_}),
        b_(core, "b_l0", kStages, dtype, {step_, largest.cols}) {}

  /// The room that it cannot do without.
  static std::pair<Space, Index> least_l0a(DType dtype, Shape largest) {
    return {L0A, kStages * Capacity(largest.rows, 1).bytes(L0A, dtype)};
  }
  static std::pair<Space, Index> least_l0b(DType dtype, Shape largest) {
    return {L0B, kStages * Capacity(1, largest.cols).bytes(L0B, dtype)};
  }

  /// sums = a * b, or sums += a * b.
  void multiply(TileView<L0C>& sums, const TileView<L1>& a, const TileView<L1>& b,
                bool accumulate = false) {
    for (const Span ks : Cuts(a.shape.cols, step_)) {
      a_.push(a.view({0, a.shape.rows}, ks));
      b_.push(b.view(ks, {0, b.shape.cols}));
      const TileView<L0A>& left = a_.front();
      mmad(sums, left, b_.front(), {.accumulate = accumulate || ks.begin > 0});
      a_.pop();
      b_.pop();
    }
  }

  /// The k of one mmad.
  static Index step_for(const Chip& chip, DType dtype, Shape largest) {
    const Index granules = std::min(chip.buffers[L0A] / least_l0a(dtype, largest).second,
                                    chip.buffers[L0B] / least_l0b(dtype, largest).second);
    return std::max<Index>(granules, 1) * cube_granule(dtype);
  }

 private:
  static constexpr Index kStages = 2;

  Index step_;
  Ring<L0A> a_;
  Ring<L0B> b_;
};

}  // namespace cubesim

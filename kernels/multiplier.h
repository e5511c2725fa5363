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

 private:
  static constexpr Index kStages = 2;

  static Index step_for(const Chip& chip, DType dtype, Shape largest) {
    const Index granule = cube_granule(dtype);
    const Index granules =
        std::min(chip.buffers[L0A] / Capacity(largest.rows, granule).bytes(L0A, dtype),
                 chip.buffers[L0B] / Capacity(granule, largest.cols).bytes(L0B, dtype));
    return std::max<Index>(granules / kStages, 1) * granule;
  }

  Index step_;
  Ring<L0A> a_;
  Ring<L0B> b_;
};

}  // namespace cubesim

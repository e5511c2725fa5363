// y = the transpose of x, square by square.

#include <bit>
#include <cmath>

#include "cubesim/kernels/vector_kernel.h"

namespace cubesim {
namespace {

class TransposeKernel final : public VectorKernel {
 public:
  void plan(Plan& plan) override {
    settle_dtype(plan);
    plan.infer_shape("x", {&rows, &cols});
    const Chip& chip = plan.chip();
    Index elements = 128 * 128;
    for (choose_shape(elements); elements > 256 && ub_bytes() > chip.buffers[UB];)
      choose_shape(elements /= 2);
    tile.default_to(elements);
    if (tile < kFractalRows * kFractalRows)
      refuse("tile is {}, but must hold a square of 16 x 16", *tile);
    choose_shape(tile);
    require_room(chip, ub_bytes(), tile, stages);
    x_ = plan.input("x", {dtype}, {rows, cols});
    y_ = plan.output("y", {dtype}, {cols, rows});
    tune_tile(plan, tile, stages, cores, plan.chip().vector_cores());
    plan.tile_text = to_string(VecTile{{tile_.rows, tile_.cols}});
  }

  void run(Core& core) const override {
    Ring<UB> in(core, "x", stages, dtype, Capacity(tile_).skewed(), kToVector);
    Ring<UB> out(core, "y", stages, dtype, Capacity(tile_.transposed()).skewed(), kFromVector);
    for_own_tiles(core, {rows, cols}, tile_, [&](Span some_rows, Span some_cols) {
      in.push(x_.block(some_rows, some_cols));
      const TileView<UB>& square = in.front();
      vec::transpose(out.acquire(), square);
      in.pop();
      out.publish();
      store(y_.block(some_cols, some_rows), out.front());
      out.pop();
    });
  }

  void verify(Verifier& host) const override { host.expect_same(y_, host[x_], true); }

 private:
  // As square as the matrix allows, in multiples of 16.
  void choose_shape(Index elements) {
    const auto fit = [](Index extent, Index room) {
      return std::min(round_up(extent, kFractalRows), room / kFractalRows * kFractalRows);
    };
    const auto side =
        static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(std::sqrt(elements))));
    tile_.cols = fit(cols, elements / fit(rows, side));
    tile_.rows = fit(rows, elements / tile_.cols);
  }

  Index ub_bytes() const {
    return stages * (Capacity(tile_).skewed().bytes(UB, dtype) +
                     Capacity(tile_.transposed()).skewed().bytes(UB, dtype));
  }

  Param<Index> rows{*this, "rows", 1024, "of x"};
  Param<Index> cols{*this, "cols", 1024, "of x"};
  Param<Index> tile{*this, "tile", kAuto, "elements in one load", kTileLimits};
  Param<Index> stages{*this, "stages", 2, "copies of each buffer", kStageLimits};

  Shape tile_;
  Global x_, y_;
};

CUBESIM_KERNEL(TransposeKernel, "transpose", "y = the transpose of x, on the vector cores");

}  // namespace
}  // namespace cubesim

// y = x, from rows to zN fractals: the vector unit scatters each row's blocks to their columns.

#include "cubesim/kernels/placement.h"
#include "cubesim/kernels/vector_kernel.h"

namespace cubesim {
namespace {

class ToFractals final : public VectorKernel {
 public:
  void plan(Plan& plan) override {
    settle_dtype(plan);
    plan.infer_shape("x", {&rows, &cols});
    const Chip& chip = plan.chip();
    tile_cols.default_to(std::min(round_up(cols, c0(dtype)), lanes_of(dtype)));
    if (tile_cols % c0(dtype) != 0)
      refuse("tile_cols is {}, but must be a multiple of {}", *tile_cols, c0(dtype));
    Index strips = std::min<Index>(ceil_div(cols, tile_cols), cores);
    while (cores % strips != 0) --strips;
    col_strips.default_to(strips);
    if (cores % col_strips != 0)
      refuse("col_strips is {}, but must divide cores = {}", *col_strips, *cores);
    Index height = std::min<Index>(round_up(rows, kFractalRows), 128);
    while (height > 1 && ub_bytes(height) > chip.buffers[UB]) height /= 2;
    tile_rows.default_to(height);
    require_room(chip, ub_bytes(tile_rows), tile_rows * tile_cols, stages);

    x_ = plan.input("x", {dtype}, {rows, cols});
    y_ = plan.output("y", {dtype, LayoutKind::zN}, {rows, cols});
    plan.tune(tile_rows, doublings(16, 192));
    plan.tune(stages, {1, 2, 3, 4});
    plan.tune(pad, {0, 1});
    plan.tile_text = to_string(VecTile{{tile_rows, tile_cols}});
  }

  void run(Core& core) const override {
    const Capacity loaded(tile_rows, tile_cols);
    const Capacity scattered = columns_of(tile_rows);
    Ring<UB> in(core, "x", stages, dtype, loaded, kToVector);
    UbCursor cursor(core);
    cursor.skip_to(far_end(core.chip(), stages * scattered.bytes(UB, dtype),
                           stages * loaded.bytes(UB, dtype)));
    Ring<UB> out(core, "y", stages, dtype, scattered, kFromVector);
    const Span own_rows =
        share_of(core.block() / col_strips, cores / col_strips, rows, kFractalRows);
    const Span own_cols = share_of(core.block() % col_strips, col_strips, cols, tile_cols);
    for (const Span some_rows : Cuts(own_rows, tile_rows)) {
      for (const Span some_cols : Cuts(own_cols, tile_cols)) {
        in.push(x_.block(some_rows, some_cols));
        const TileView<UB>& tile = in.front();
        scatter(out.acquire(), tile);
        in.pop();
        out.publish();
        store_columns(some_rows, some_cols, out.front());
        out.pop();
      }
    }
  }

  void verify(Verifier& host) const override { host.expect_same(y_, host[x_], false); }

 private:
  // A row of this tile is a column of blocks.
  Capacity columns_of(Index height) const {
    return {tile_cols / c0(dtype), (height + pad) * c0(dtype)};
  }
  Index ub_bytes(Index height) const {
    return stages *
           (Capacity(height, tile_cols).bytes(UB, dtype) + columns_of(height).bytes(UB, dtype));
  }

  // A repeat moves eight blocks of one row.
  static void scatter(TileView<UB>& columns, const TileView<UB>& tile) {
    Core& core = *tile.core;
    columns.holds(columns.capacity.shape);
    const Index lanes = lanes_of(tile.dtype);
    for (const Span band : Cuts(tile.shape.cols, lanes)) {
      const Index block = band.begin / c0(tile.dtype);
      if (band.size < lanes) core.set_mask(Mask::lanes(0, band.size));
      for (const Span some : Cuts(tile.shape.rows, kMaxRepeats)) {
        const Address to = columns.address + (block * columns.pitch + some.begin) * kBlockBytes;
        const Address from = tile.address + (some.begin * tile.pitch + block) * kBlockBytes;
        core.vector({.op = VOp::copy,
                     .dtype = tile.dtype,
                     .dst = {to, columns.pitch, 1},
                     .a = {from, 1, tile.pitch},
                     .repeats = some.size});
      }
      if (band.size < lanes) core.set_mask({});
    }
  }

  void store_columns(Span some_rows, Span some_cols, const TileView<UB>& columns) const {
    const Index width = c0(dtype);
    const Index whole = some_cols.size / width;
    const Global stored(y_.region(), {dtype}, {ceil_div(cols, width), y_.layout().cols.outer});
    store(stored.block({some_cols.begin / width, whole},
                       {some_rows.begin * width, some_rows.size * width}),
          columns.view({0, whole}, {0, some_rows.size * width}));
    const Span rest{some_cols.begin + whole * width, some_cols.size % width};
    if (rest.size == 0) return;
    // A last, narrower column goes row by row, so that it leaves the padding alone.
    TileView<UB> last = columns.view({whole, 1}, {0, width});
    last.shape = {some_rows.size, rest.size};
    last.pitch = 1;
    store(y_.block(some_rows, rest), last);
  }

  Param<Index> rows{*this, "rows", 1024, "of x and y"};
  Param<Index> cols{*this, "cols", 1024, "of x and y"};
  Param<Index> col_strips{*this, "col_strips", kAuto,
                          "cores side by side; the rest split the rows"};
  Param<Index> tile_rows{*this, "tile_rows", kAuto, "rows in one load", {1, 4096}};
  Param<Index> tile_cols{*this, "tile_cols", kAuto, "columns in one load", {1, 1024}};
  Param<Index> stages{*this, "stages", 2, "copies of each buffer", kStageLimits};
  Param<Index> pad{*this, "pad", 1, "spare blocks after each column of blocks in UB", {0, 15}};

  Global x_, y_;
};

CUBESIM_KERNEL(ToFractals, "to_fractals", "y = x, from rows to zN, on the vector cores");

}  // namespace
}  // namespace cubesim

// One copy engine's work and no other, as microbenchmarks time it. Nothing is computed.

#include "cubesim/kernels/vector_kernel.h"
#include "cubesim/kernels/zero_sums.h"

namespace cubesim {
namespace {

class Stream final : public Kernel {
 public:
  CoreMix mix() const override { return buffer() == UB ? CoreMix::vector : CoreMix::cube; }

  void plan(Plan& plan) override {
    if (*share != Share::split && stores()) refuse("cores that store need share = split");
    if (panels > cols || cols % panels != 0)
      refuse("cols = {} cannot be cut into {} equal panels", *cols, *panels);
    if (*path == Path::gm_to_l1 && (tile_cols % kC0 != 0 || cols / panels % kC0 != 0 ||
                                    (cols - tile_cols) / kC0 > BlockCopy::kMaxBlocks)) {
      refuse(
          "a plain copy to L1 moves whole blocks, at most {} apart, so tile_cols and a panel's "
          "columns must be multiples of {}; or use path = nd_to_nz",
          BlockCopy::kMaxBlocks, kC0);
    }
    if (*path == Path::gm_to_l1 && tile_rows * tile_cols > plan.chip().buffers[L1] / 2)
      refuse("the tile does not fit: L1 has {} B", plan.chip().buffers[L1]);
    plan.set_ranks(remote ? 2 : 1);
    const Extents shape = remote ? Extents{2, rows, cols} : Extents{rows, cols};
    const bool loads = *path != Path::ub_to_gm && *path != Path::l0c_to_gm;
    if (loads) x_ = plan.input("x", {DType::fp16}, shape).matrix(remote ? 1 : 0);
    if (bypass_l2) x_ = x_.bypassing_l2();
    if (stores()) {
      y_ = plan.workspace("y", {*path == Path::l0c_to_gm ? DType::fp32 : DType::fp16}, shape)
               .matrix(remote && !loads ? 1 : 0);
    }
    plan.instruction_limit = kMaxInstructionLimit;
  }

  void run(Core& core) const override {
    if (core.rank() > 0) return;
    if (buffer() == UB) return run_through_ub(core);
    if (*path == Path::l0c_to_gm) return run_from_l0c(core);
    const Shape tile{tile_rows, tile_cols};
    Tile<L1> held(core, "x", DType::fp16,
                  *path == Path::gm_to_l1 ? Capacity::line(tile.rows * tile.cols) : Capacity(tile));
    if (*path == Path::l1_to_l0a) {
      Tile<L0A> operand(core, "a", DType::fp16, tile);
      fill(held, 1);
      core.sync({Pipe::MTE2, Pipe::MTE1});
      return for_each_tile(core, Pipe::MTE1,
                           [&](Span /*rows*/, Span /*cols*/) { load_whole(operand, held); });
    }
    for_each_tile(core, Pipe::MTE2, [&](Span some_rows, Span some_cols) {
      const Global from = x_.block(some_rows, some_cols);
      if (*path == Path::nd_to_nz) return load(held, from);
      core.copy({.dst = held.address,
                 .src = from.address(),
                 .blocks = some_cols.size / kC0,
                 .bursts = some_rows.size,
                 .src_gap = (cols - some_cols.size) / kC0});
    });
  }

 private:
  enum class Path { gm_to_ub, ub_to_gm, gm_to_ub_to_gm, gm_to_l1, nd_to_nz, l1_to_l0a, l0c_to_gm };
  enum class Share { split, same, rotated };
  static constexpr Index kC0 = c0(DType::fp16);

  Space buffer() const { return *path <= Path::gm_to_ub_to_gm ? UB : L1; }
  bool stores() const {
    return *path == Path::ub_to_gm || *path == Path::gm_to_ub_to_gm || *path == Path::l0c_to_gm;
  }

  // All the copies use one buffer, so each must wait for the last, unless that is not wanted.
  template <class Copy>
  void for_each_tile(Core& core, Pipe pipe, Copy copy) const {
    const Span own = share_of(core, rows);
    const Cuts bands(*share == Share::split ? own : Span{0, rows}, tile_rows);
    const Index first = *share == Share::rotated ? own.begin / tile_rows : 0;
    for (const Span panel : Cuts(cols, cols / panels)) {
      for (Index i = 0; i < passes * bands.size(); ++i) {
        for (const Span some_cols : Cuts(panel, tile_cols)) {
          copy(bands[(first + i) % bands.size()], some_cols);
          if (*order != Order::none) core.barrier(pipe);
        }
      }
    }
  }

  // As bare instructions, without the scalar work of the tile layer.
  static void load_whole(const Tile<L0A>& dst, const Tile<L1>& src) {
    Core& core = *dst.core;
    for (const Span part :
         Cuts(src.capacity.bytes(L1, src.dtype) / kFractalBytes, Load2d::kMaxRepeats)) {
      const Index offset = part.begin * kFractalBytes;
      if (core.chip().mte.load2d_v2) {
        core.load_2d_v2({.dst = dst.address + offset,
                         .src = src.address + offset,
                         .m_steps = part.size,
                         .k_steps = 1,
                         .src_stride = part.size,
                         .dst_stride = part.size});
      } else {
        core.load_2d(
            {.dst = dst.address + offset, .src = src.address + offset, .repeats = part.size});
      }
    }
  }

  void run_through_ub(Core& core) const {
    Tile<UB> held(core, "x", DType::fp16, {tile_rows, tile_cols});
    if (*path == Path::ub_to_gm) {
      vec::fill(held, 1);
      core.sync({Pipe::V, Pipe::MTE3});
      return for_each_tile(core, Pipe::MTE3, [&](Span some_rows, Span some_cols) {
        store(y_.block(some_rows, some_cols), held.view({0, some_rows.size}, {0, some_cols.size}));
      });
    }
    for_each_tile(core, Pipe::MTE2, [&](Span some_rows, Span some_cols) {
      load(held, x_.block(some_rows, some_cols));
      if (!stores()) return;
      if (*order == Order::all) core.sync({Pipe::MTE2, Pipe::MTE3});
      store(y_.block(some_rows, some_cols), held);
      if (*order == Order::all) core.sync({Pipe::MTE3, Pipe::MTE2});
      if (*order == Order::pipe) core.barrier(Pipe::MTE3);
    });
  }

  void run_from_l0c(Core& core) const {
    Tile<L0C> sums(core, "sums", DType::fp32, {tile_rows, tile_cols});
    multiply_zeros(sums, DType::fp16);
    for_each_tile(core, Pipe::FIX, [&](Span some_rows, Span some_cols) {
      store(y_.block(some_rows, some_cols), sums.corner({some_rows.size, some_cols.size}));
    });
  }

  enum class Order { all, pipe, none };

  Choice<Path> path{
      *this,
      "path",
      Path::gm_to_ub,
      {"gm_to_ub", "ub_to_gm", "gm_to_ub_to_gm", "gm_to_l1", "nd_to_nz", "l1_to_l0a", "l0c_to_gm"},
      "what to copy: fp16, or fp32 from L0C"};
  Param<Index> rows{*this, "rows", 3072, "of the matrix"};
  Param<Index> cols{*this, "cols", 4096, "of the matrix"};
  Param<Index> tile_rows{*this, "tile_rows", 64, "bursts in one copy", {1, BlockCopy::kMaxBursts}};
  Param<Index> tile_cols{*this, "tile_cols", 256, "elements in one burst", kTileLimits};
  Param<Index> panels{*this, "panels", 1, "strips of columns; each has all its passes in turn"};
  Param<Index> passes{*this, "passes", 1, "times that a core goes over its tiles", {1, 1 << 24}};
  Choice<Share> share{*this,
                      "share",
                      Share::split,
                      {"split", "same", "rotated"},
                      "a core takes its own rows; all rows; or all, from its own on"};
  Choice<Order> order{*this,
                      "order",
                      Order::all,
                      {"all", "pipe", "none"},
                      "which copies wait for each other; all but 'all' race, so use --no-checks"};
  Param<bool> bypass_l2{*this, "bypass_l2", false, "read x past L2"};
  Param<bool> remote{*this, "remote", false, "the first matrix on the path lies on another chip"};

  Global x_, y_;
};

CUBESIM_KERNEL(Stream, "stream", "copies along one path and no result: a microbenchmark");

}  // namespace
}  // namespace cubesim

// y = x, through UB or through L1: the transfer engines alone.

#include "cubesim/kernels/vector_kernel.h"

namespace cubesim {
namespace {

class Copy final : public Kernel {
 public:
  CoreMix mix() const override { return *path == Path::l1 ? CoreMix::cube : CoreMix::vector; }

  void plan(Plan& plan) override {
    plan.infer_shape("x", {&rows, &cols});
    dtype.default_to(plan.format_of("x", {dtype}).dtype);
    stride.default_to(cols);
    if (stride < cols) refuse("stride is {}, but must be at least cols = {}", *stride, *cols);
    if (dtype == DType::u64) refuse("dtype cannot be u64");
    const Chip& chip = plan.chip();
    const Space buffer = *path == Path::l1 ? L1 : UB;
    if (buffer == L1) check_l1_path(chip);
    tile.default_to(std::min<Index>(chip.buffers[buffer] / stages, 1 << 15) / kBlockBytes *
                    c0(dtype));
    tile_.cols = std::min<Index>(cols, tile);
    tile_.rows = std::clamp<Index>(tile / round_up(tile_.cols, c0(dtype)), 1,
                                   std::min<Index>(ceil_div(rows, cores), BlockCopy::kMaxBursts));
    if (buffer == L1 && tile_.cols % c0(dtype) != 0)
      refuse("through L1, tile must be a multiple of {}", c0(dtype));
    const Index bytes = stages * capacity().bytes(buffer, dtype);
    if (bytes > chip.buffers[buffer])
      refuse("the tile does not fit: {} needs {} B and has {} B", name(buffer), bytes,
             chip.buffers[buffer]);

    const Format spaced{dtype, LayoutKind::padding_row_major, {rows, stride}};
    x_ = plan.input("x", stride == cols ? Format{dtype} : spaced, {rows, cols});
    if (bypass_l2) x_ = x_.bypassing_l2();
    y_ = plan.output("y", {dtype}, {rows, cols});
    plan.instruction_limit = kMaxInstructionLimit;
    tune_tile(plan, tile, stages, cores, buffer == L1 ? chip.cube_cores : chip.vector_cores());
    plan.tile_text = to_string(VecTile{{tile_.rows, tile_.cols}});
  }

  void run(Core& core) const override {
    if (*path == Path::l1) {
      Ring<L1> ring(core, "x", stages, dtype, capacity(), {Pipe::MTE2, Pipe::MTE3});
      for_each_tile(core, [&](const Global& from, const Global& to) {
        const Index blocks = from.shape().cols / c0(dtype);
        core.copy({.dst = ring.acquire().address,
                   .src = from.address(),
                   .blocks = blocks,
                   .bursts = from.shape().rows,
                   .src_gap = tile_.rows > 1 ? stride / c0(dtype) - blocks : 0});
        ring.publish();
        core.copy({.dst = to.address(),
                   .src = ring.front().address,
                   .blocks = blocks * from.shape().rows});
        ring.pop();
      });
      return;
    }
    Ring<UB> ring(core, "x", stages, dtype, capacity());
    for_each_tile(core, [&](const Global& from, const Global& to) {
      ring.push(from);
      store(to, ring.front());
      ring.pop();
    });
  }

  void verify(Verifier& host) const override { host.expect_same(y_, host[x_], false); }

 private:
  enum class Path { ub, l1 };

  void check_l1_path(const Chip& chip) const {
    if (chip.paths[L1][GM].bytes_per_cycle == 0)
      refuse("{} has no path from L1 to GM; use path = ub", chip.name);
    if (cols % c0(dtype) != 0 || stride % c0(dtype) != 0 ||
        (stride - cols) / c0(dtype) > BlockCopy::kMaxBlocks) {
      refuse(
          "L1 moves whole blocks, so cols and stride must be multiples of {}, at most {} blocks "
          "apart; or use path = ub",
          c0(dtype), BlockCopy::kMaxBlocks);
    }
  }

  Capacity capacity() const {
    return *path == Path::l1 ? Capacity::line(tile_.rows * tile_.cols) : Capacity(tile_);
  }

  template <class Visit>
  void for_each_tile(const Core& core, Visit visit) const {
    for_own_tiles(core, {rows, cols}, tile_, [&](Span some_rows, Span some_cols) {
      visit(x_.block(some_rows, some_cols), y_.block(some_rows, some_cols));
    });
  }

  Param<DType> dtype{*this, "dtype", DType::fp16, "of the tensors"};
  Param<Index> rows{*this, "rows", 1024, "of x and y"};
  Param<Index> cols{*this, "cols", 1024, "of x and y"};
  Param<Index> stride{*this, "stride", kAuto,
                      "elements from one row of x to the next in GM (default: cols)"};
  Choice<Path> path{
      *this, "path", Path::ub, {"ub", "l1"}, "through the vector cores' UB, or the cube cores' L1"};
  Param<Index> tile{*this, "tile", kAuto, "elements in one load; short rows go several at a time",
                    kTileLimits};
  Param<Index> stages{*this, "stages", 2, "copies of the buffer", kStageLimits};
  Param<bool> bypass_l2{*this, "bypass_l2", false, "read x past L2"};

  Shape tile_;
  Global x_, y_;
};

CUBESIM_KERNEL(Copy, "copy", "y = x, through UB or L1");

}  // namespace
}  // namespace cubesim

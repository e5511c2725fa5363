// Passes tiles between a cube core and its vector cores through one slot in GM, to time the round
// trip of the cross-core flags.

#include <cmath>

#include "cubesim/kernels/multiplier.h"
#include "cubesim/kernels/placement.h"

namespace cubesim {
namespace {

class HandoffKernel final : public Kernel {
 public:
  HandoffKernel() : Kernel(CoreMix::both) {}

  void plan(Plan& plan) override {
    const bool to_cube = *direction == Direction::to_cube;
    a_shape_ = {rows, to_cube ? *cols : kThin};
    b_shape_ = {a_shape_.cols, to_cube ? kThin : *cols};
    const Shape product{rows, b_shape_.cols};
    const auto in_l1 = [](Shape shape) { return Capacity(shape).bytes(L1, kDType); };
    if (const auto problem =
            misfit(plan.chip(), {{UB, (to_cube ? 3 : 1) * half().bytes(UB, kDType)},
                                 {L1, in_l1(a_shape_) + in_l1(b_shape_)},
                                 Multiplier::least_l0a(kDType, product),
                                 Multiplier::least_l0b(kDType, product),
                                 {L0C, Capacity(product).bytes(L0C, DType::fp32)}}))
      refuse("the tile does not fit: {}, for {} x {}", *problem, *rows, *cols);

    if (to_cube) {
      x_ = plan.input("x", {kDType}, {cores * rounds, rows, cols});
      y_ = plan.input("y", {kDType}, {cores * rounds, rows, cols});
    } else {
      a_ = plan.input("a", {kDType}, {a_shape_.rows, a_shape_.cols});
    }
    b_ = plan.input("b", {kDType}, {b_shape_.rows, b_shape_.cols});
    c_ = plan.output("c", {kDType}, {cores, product.rows, product.cols});
    channel_ = ChannelPlan::through_gm(plan, "slot", kDType, {rows, cols}, 1, cores, 1);
    plan.instruction_limit = kMaxInstructionLimit;
    plan.tile_text = to_string(VecTile{{rows, cols}});
  }

  void run(Core& core) const override {
    Slots slot(core, channel_, {});
    if (core.kind() == CoreKind::cube) return run_cube(core, slot);
    *direction == Direction::to_cube ? send_sums(core, slot) : keep_last(core, slot);
  }

  void verify(Verifier& host) const override {
    const auto [height, depth] = a_shape_;
    const Index width = b_shape_.cols;
    const std::vector<float> b = host[b_].values();
    std::vector<double> a(height * depth), y(a.size()), low(width), high(width);
    for (Index block = 0; block < cores; ++block) {
      if (*direction == Direction::to_cube) {
        const Span last{((block + 1) * rounds - 1) * height, height};
        host[x_].read_values(last, {0, depth}, a.data());
        host[y_].read_values(last, {0, depth}, y.data());
      } else {
        host[a_].read_values({0, height}, {0, depth}, a.data());
      }
      for (Index i = 0; i < height; ++i) {
        for (Index j = 0; j < width; ++j) {
          double sum = 0;
          double magnitude = 0;
          for (Index k = 0; k < depth; ++k) {
            const double term = (a[i * depth + k] + y[i * depth + k]) * b[k * width + j];
            sum += term;
            magnitude += std::abs(term);
          }
          // x + y is rounded to fp16, and the sums to fp32.
          const double error = magnitude * (0x1p-11 + 0x1p-24 * static_cast<double>(depth));
          low[j] = sum - error;
          high[j] = sum + error;
        }
        host.expect_between(c_, {block * height + i, 1}, {0, width}, low.data(), high.data());
      }
    }
  }

 private:
  enum class Direction { to_vectors, to_cube };
  static constexpr DType kDType = DType::fp16;
  static constexpr Index kThin = kFractalRows;  // the product's extent that the tile leaves open

  Capacity half() const { return {half_of(rows, 0).size, cols}; }

  // `write` is given the slot's part `own`.
  template <class Write>
  void send(Core& core, Slots& slot, Pipe pipe, Span own, Write write) const {
    write(slot.in_gm(slot.acquire(pipe, {}), own, cols));
    core.barrier_all();
    slot.publish(pipe, {});
  }

  // Loads every round's part `own` into the one stage of `ring`, and leaves the last there.
  template <Space S>
  void receive_all(Slots& slot, Span own, Ring<S>& ring) const {
    TileView<S>& tile = ring.acquire();
    for (Index round = 0; round < rounds; ++round) {
      load(tile, slot.in_gm(slot.front(Pipe::MTE2, {}), own, cols));
      slot.release(Pipe::MTE2, {});
    }
    ring.publish();
  }

  void run_cube(Core& core, Slots& slot) const {
    const bool receives = *direction == Direction::to_cube;
    const Shape product{rows, b_shape_.cols};
    Ring<L1> a(core, "a", 1, kDType, a_shape_);
    Ring<L1> b(core, "b", 1, kDType, b_shape_);
    Ring<L0C> sums(core, "sums", 1, DType::fp32, product);
    Multiplier multiplier(core, kDType, product);
    b.push(b_);
    receives ? receive_all(slot, {0, rows}, a) : a.push(a_);
    const TileView<L1>& left = a.front();
    const TileView<L1>& right = b.front();
    multiplier.multiply(sums.acquire(), left, right);
    a.pop();
    b.pop();
    sums.publish();
    const auto write = [&](const Global& to) { store(to, sums.front()); };
    if (receives) write(c_.matrix(core.block()));
    for (Index round = 0; !receives && round < rounds; ++round)
      send(core, slot, Pipe::FIX, {0, rows}, write);
    sums.pop();
  }

  void keep_last(Core& core, Slots& slot) const {
    const Span own = half_of(rows, core.sub_block());
    Ring<UB> tile(core, "tile", 1, kDType, half());
    receive_all(slot, own, tile);
    store(c_.matrix(core.block()).block(own, {0, cols}), tile.front());
    tile.pop();
  }

  void send_sums(Core& core, Slots& slot) const {
    const Span own = half_of(rows, core.sub_block());
    Ring<UB> x(core, "x", 1, kDType, half(), kToVector);
    Ring<UB> y(core, "y", 1, kDType, half(), kToVector);
    Ring<UB> sum(core, "sum", 1, kDType, half(), kFromVector);
    for (Index round = 0; round < rounds; ++round) {
      const Index matrix = core.block() * rounds + round;
      x.push(x_.matrix(matrix).block(own, {0, cols}));
      y.push(y_.matrix(matrix).block(own, {0, cols}));
      const TileView<UB>& first = x.front();
      const TileView<UB>& second = y.front();
      vec::add(sum.acquire(), first, second);
      x.pop();
      y.pop();
      sum.publish();
      send(core, slot, Pipe::MTE3, own, [&](const Global& to) { store(to, sum.front()); });
      sum.pop();
    }
  }

  Choice<Direction> direction{
      *this, "direction", Direction::to_vectors, {"to_vectors", "to_cube"}, "where the tiles go"};
  Param<Index> rounds{*this, "rounds", 32, "tiles that each block passes", {1, 1 << 20}};
  Param<Index> rows{*this, "rows", 128, "of the tile", {1, Mmad::kMaxExtent}};
  Param<Index> cols{*this, "cols", 128, "of the tile", {1, Mmad::kMaxExtent}};

  Shape a_shape_, b_shape_;
  Global x_, y_, a_, b_, c_;
  ChannelPlan channel_;
};

CUBESIM_KERNEL(HandoffKernel, "handoff",
               "passes tiles between the cube and the vector cores, through one slot in GM");

}  // namespace
}  // namespace cubesim

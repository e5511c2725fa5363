// Bytes that nobody wrote are reported where they reach a result, and only there.

#include "support/check_bench.h"

namespace cubesim::testing {
namespace {

using enum Pipe;
using enum DType;
using ::testing::Each;

constexpr Grid kVectorCore{1, CoreMix::vector};

auto stores(const std::string& element) { return only({"[unwritten_read]", "stores " + element}); }

class Unwritten : public CheckBench {
 protected:
  // Multiplies the operands once `spoil` has had its way with them, and stores part of the sums.
  Messages multiply(const Body& spoil, const Mmad& op, Span rows, Span cols) {
    return launch([&](Core& core) {
      fill_operands(core);
      spoil(core);
      core.barrier_all();
      core.mmad(op, at(2));
      core.sync({M, FIX});
      Fixpipe store = sums_to(c_.block(rows, cols));
      store.src.offset = rows.begin * kSumRowBytes;
      core.fixpipe(store, at(3));
    });
  }
  // Loads a fractal of which only the first `lines` blocks were written.
  Body partly_written(Space operand, Index lines, bool transpose = false) {
    return [=, this](Core& core) {
      core.copy({{L1}, ones_.address(), lines});
      core.sync({MTE2, MTE1});
      core.load_2d({.dst = {operand}, .src = {L1}, .repeats = 1, .transpose = transpose}, at(1));
    };
  }

  const Global ones_ = tensor("ones", fp16, {16, 16}, 1);
  const Global c_ = tensor("c", fp32, {16, 32});
};

TEST_F(Unwritten, BuffersStartPoisonedInEachLaunch) {
  const Global y = tensor("y", fp16, {16, 16}, 0);
  for (const bool cube : {true, false}) {
    const Address buffer{cube ? L1 : UB};
    const Grid grid = cube ? Grid{} : kVectorCore;
    EXPECT_THAT(launch(
                    [&](Core& core) {
                      core.copy({buffer, ones_.address(), 16});
                    },
                    grid),
                clean());
    EXPECT_THAT(launch(
                    [&](Core& core) {
                      core.copy({y.address(), buffer, 16}, at(1));
                    },
                    grid),
                only({"k.cpp:1: error: [unwritten_read]", "stores y[0, 0]", "[0x0, 0x200)"}));
    EXPECT_THAT(values(y), Each(::testing::IsNan()));
  }
}

TEST_F(Unwritten, AQueuedBlockInheritsNothing) {
  EXPECT_THAT(launch(
                  [&](Core& core) {
                    if (core.block() == 0) core.copy({{UB}, ones_.address(), 1});
                    if (core.block() == 1) core.copy({c_.address(), {UB}, 1});
                  },
                  {2, CoreMix::vector, 1}),
              stores("c[0, 0]"));
}

TEST_F(Unwritten, CopiesCarryThemToTheByte) {
  const Global x = tensor("x", u8, {64});
  const Global y = tensor("y", u8, {64});
  const auto copy = [&](const Global& to, const Global& from, Index loaded, Index stored) {
    return launch(
        [&](Core& core) {
          core.padded_copy({{UB}, from.address(), u8, loaded}, at(1));
          core.sync({MTE2, MTE3});
          core.padded_copy({to.address(), {UB}, u8, stored}, at(2));
        },
        kVectorCore);
  };
  EXPECT_THAT(copy(x, ones_, 37, 37), clean());
  EXPECT_THAT(copy(y, x, 64, 37), clean());
  EXPECT_THAT(copy(y, x, 64, 38),
              only({"k.cpp:2: error: [unwritten_read] padded_copy on MTE3 of vector core 0",
                    "stores y[37]", "k.cpp:1: note", "GM bytes [37, 64) of 'x'", "fix: write"}));
}

TEST_F(Unwritten, ARowOfASpoilsItsRowOfSums) {
  const Body spoil = partly_written(L0A, 11);
  EXPECT_THAT(multiply(spoil, product(), {0, 11}, {0, 16}), clean());
  EXPECT_THAT(multiply(spoil, product(), {0, 12}, {0, 16}),
              only({"k.cpp:3: error", "stores c[11, 0]", "k.cpp:1: note", "L1 [0x160, 0x200)"}));
}

TEST_F(Unwritten, AColumnOfBSpoilsItsColumnOfSums) {
  const Body spoil = partly_written(L0B, 11);
  EXPECT_THAT(multiply(spoil, product(), {0, 16}, {0, 11}), clean());
  EXPECT_THAT(multiply(spoil, product(), {0, 16}, {0, 12}), stores("c[0, 11]"));
}

TEST_F(Unwritten, PaddingAlongKIsIgnored) {
  for (const Space operand : {L0A, L0B}) {
    const Body spoil = partly_written(operand, 11, true);
    EXPECT_THAT(multiply(spoil, product(16, 16, 11), {0, 16}, {0, 16}), clean());
    EXPECT_EQ(values(c_).front(), 11);
    EXPECT_THAT(multiply(spoil, product(16, 16, 12), {5, 1}, {0, 1}), stores("c[5, 0]"));
  }
}

TEST_F(Unwritten, SumsOutsideTheProductAreUnwritten) {
  const Body nothing = [](Core&) {};
  EXPECT_THAT(multiply(nothing, product(5), {0, 5}, {0, 16}), clean());
  EXPECT_THAT(multiply(nothing, product(5), {0, 6}, {0, 16}), stores("c[5, 0]"));
  EXPECT_THAT(multiply(nothing, product(), {0, 16}, {0, 17}), stores("c[0, 16]"));
}

TEST_F(Unwritten, AccumulatingNeedsAFirstValue) {
  EXPECT_THAT(multiply([](Core&) {}, product(16, 16, 16, Start::keep), {0, 16}, {0, 16}),
              only({"stores c[0, 0]", "L0C [0x0, 0x400)", "needs a first value"}));
}

TEST_F(Unwritten, TheNoteNamesTheBytesThatMatterAndNotPadding) {
  const Body spoil = [&](Core& core) {
    partly_written(L0A, 11)(core);
    core.load_2d({.dst = {L0B}, .src = {L1, 0x1000}, .repeats = 1}, at(9));
  };
  EXPECT_THAT(multiply(spoil, product(11), {0, 11}, {0, 16}),
              only({"stores c[0, 0]", "k.cpp:9: note", "L1 [0x1000, 0x1200)"}));
}

TEST_F(Unwritten, ABiasValueSpoilsItsColumn) {
  const Body spoil = [&](Core& core) {
    core.copy({{L1}, ones_.address(), 1});
    core.sync({MTE2, MTE1});
    core.load_bias({.dst = {BT}, .src = {L1}, .length = 1});
  };
  const Mmad biased = product(16, 16, 16, Start::bias);
  EXPECT_THAT(multiply(spoil, biased, {0, 16}, {0, 8}), clean());
  EXPECT_THAT(multiply(spoil, biased, {0, 16}, {0, 9}), stores("c[0, 8]"));
}

TEST_F(Unwritten, AQuantWordSpoilsItsColumn) {
  const Global q = tensor("q", int8, {16, 16});
  const auto quantise = [&](Index cols) {
    return launch([&](Core& core) {
      core.fill({.dst = {L1}, .units = 1});
      fill_operands(core);
      core.load_quant({.dst = {FB}, .src = {L1}, .length = 1});
      core.mmad(product());
      core.barrier_all();
      Fixpipe store = sums_to(q.block({0, cols}));
      store.quant = Quant::vector;
      store.quant_words = {FB};
      core.fixpipe(store);
    });
  };
  EXPECT_THAT(quantise(4), clean());
  EXPECT_THAT(quantise(5), stores("q[0, 4]"));
}

TEST_F(Unwritten, AnAtomicNeedsAFirstValue) {
  const Body add = [&](Core& core) {
    core.copy({{L1}, ones_.address(), 1});
    core.sync({MTE2, MTE3});
    core.set_atomic(Atomic::add);
    core.copy({c_.address(2), {L1}, 1}, at(1));
    core.set_atomic(Atomic::none);
  };
  EXPECT_THAT(launch(add), only({"k.cpp:1: error: [unwritten_read]", "atomically updates c[2, 0]",
                                 "not zeroed"}));
}

// Sends a block that it wrote and one that it did not through a workspace.
struct Relay final : Kernel {
  explicit Relay(Index blocks) : Kernel(CoreMix::vector), blocks(blocks) {}
  void plan(Plan& plan) override {
    x = plan.input("x", {fp16}, {16, 16});
    w = plan.workspace("w", {fp16}, {16, 16});
    y = plan.output("y", {fp16}, {16, 16});
    plan.blocks = 1;
  }
  void run(Core& core) const override {
    for (const BlockCopy& copy : {BlockCopy{{UB}, x.address(), 1},
                                  {w.address(), {UB}, 2},
                                  {{UB, 0x100}, w.address(), 3},
                                  {y.address(), {UB, 0x100}, blocks}}) {
      core.copy(copy);
      core.barrier_all();
    }
  }
  Index blocks;
  Global x, w, y;
};

TEST_F(Unwritten, AWorkspaceCarriesThemAndIsNoResult) {
  const Device::Bindings tensors{{"x", ones_}, {"y", tensor("y", fp16, {16, 16})}};
  Relay careful(1);
  EXPECT_TRUE(device().launch(careful, tensors).ok());
  Relay careless(2);
  const Report report = device().launch(careless, tensors);
  ASSERT_EQ(report.diagnostics.size(), 1);
  EXPECT_THAT(to_string(report.diagnostics.front()), says({"stores y[1, 0]", "of 'w'"}));
}

}  // namespace
}  // namespace cubesim::testing

// What a vector core refuses, what its instructions cost, and what its scalar unit can reach.

#include <gmock/gmock.h>

#include "cubesim/models/units/vector.h"
#include "support/rig.h"

namespace cubesim::testing {
namespace {

using enum DType;
using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr Address ub(Index offset) { return {UB, offset}; }
constexpr VectorOp kAdd{VOp::add, fp16, false, {ub(0x20000)}, {ub(0)}, {ub(0x10100)}};

// Why the instruction is illegal, or nothing. A refusal must name the line that issued it.
template <class Op>
std::string verdict(Device& device, void (Core::*issue)(const Op&, Where), const Op& op,
                    Where where = {}) {
  const Report report = device.launch(
      {.mix = CoreMix::vector}, [&](Core& core) { (core.*issue)(op, where); }, {.checks = false});
  if (report.ok()) return "";
  EXPECT_EQ(report.diagnostics[0].error.line, where.line);
  return message_of(report.diagnostics[0]);
}

TEST(VectorRules, FieldsEndAtTheirLimits) {
  Chip chip = load_chip("910b2");
  chip.buffers[UB] = 1 << 26;
  Device device(chip, {.timing_only = true});
  VectorOp op = kAdd;
  op.dst.address = ub(1 << 25);
  const auto expect_limit = [&](VOp which, Index& field, Index limit) {
    op.op = which;
    const Index before = std::exchange(field, limit);
    EXPECT_EQ(verdict(device, &Core::vector, op), "");
    for (const Index beyond : {limit + 1, Index{-1}}) {
      field = beyond;
      EXPECT_THAT(verdict(device, &Core::vector, op), HasSubstr(fmt::format("is {}, but", beyond)));
    }
    field = before;
  };
  expect_limit(VOp::muls, op.repeats, 255);
  for (Strided* operand : {&op.dst, &op.a, &op.b}) {
    expect_limit(VOp::add, operand->block_stride, 255);
    expect_limit(VOp::add, operand->repeat_stride, 255);
  }
  expect_limit(VOp::exp, op.a.block_stride, 65535);
  expect_limit(VOp::exp, op.a.repeat_stride, 255);
  expect_limit(VOp::copy, op.dst.repeat_stride, 4095);
}

TEST(VectorRules, RefusalsSayWhatIsWrong) {
  Device device("910b2");
  const auto vector = [&](const VectorOp& op) { return verdict(device, &Core::vector, op); };
  EXPECT_THAT(vector({VOp::muls, fp32, false, {ub(0x2000)}, {ub(0x1004)}}),
              AllOf(HasSubstr("0x1004"), HasSubstr("32")));
  EXPECT_EQ(vector({VOp::muls, fp32, false, {ub(0x2000)}, {ub(0x1020)}}), "");
  EXPECT_THAT(vector({VOp::add, bf16, false, kAdd.dst, kAdd.a, kAdd.b}),
              AllOf(HasSubstr(device.chip().name), HasSubstr("cast to fp32")));
  EXPECT_THAT(vector({VOp::shl, int16, false, kAdd.dst, kAdd.a, {}, 17}), HasSubstr("0 to 16"));
  for (const Cast& cast : {Cast{int8, fp32}, Cast{bf16, fp16}, Cast{fp16, bf16}}) {
    EXPECT_THAT(verdict(device, &Core::cast, cast),
                AllOf(HasSubstr(device.chip().name),
                      HasSubstr(cast.to == int8 ? "through fp16" : "through fp32")));
  }
}

TEST(VectorRules, ARepeatMayNotReadWhatAnEarlierOneWrote) {
  Device device(load_chip("910b2"), {.timing_only = true});
  const auto adds = [&](const Strided& dst, const Strided& a) {
    return verdict(device, &Core::vector, VectorOp{VOp::adds, fp32, false, dst, a, {}, 1, 4});
  };
  for (const Strided& both : {Strided{ub(0)}, Strided{ub(0), 1, 0}, Strided{ub(0), 4, 1}})
    EXPECT_EQ(adds(both, both), "");
  EXPECT_EQ(adds({ub(0)}, {ub(256)}), "");
  EXPECT_THAT(adds({ub(256)}, {ub(0)}), HasSubstr("repeat 1 reads a"));
  EXPECT_THAT(adds({ub(0)}, {ub(32)}), HasSubstr("repeat 0 reads a"));
  EXPECT_THAT(adds({ub(0), 1, 4}, {ub(0), 1, 4}), HasSubstr("repeat 1 reads a"));
}

TEST(VectorRules, GatherRefusesBadOffsets) {
  Device device("910b2");
  for (const double offset : {2, 256, -4}) {
    const Where where{};
    const Report report = device.launch(
        {.mix = CoreMix::vector},
        [&](Core& core) {
          core.vector({.op = VOp::dup, .dtype = int32, .dst = {ub(512)}, .scalar = offset});
          core.barrier(Pipe::V);
          core.gather({fp32, false, {ub(0)}, ub(256), 256, ub(512)}, where);
        },
        {.checks = false});
    ASSERT_FALSE(report.ok());
    EXPECT_THAT(message_of(report.diagnostics[0]), HasSubstr("has the offset"));
    EXPECT_EQ(report.diagnostics[0].error.line, where.line);
  }
}

double cycles_per_repeat(VectorOp op) {
  const Chip chip = load_chip("910b2");
  op.repeats = 64;
  return (model::cost(op, {}, chip, {}).occupancy - static_cast<double>(chip.vector.overhead)) / 64;
}

TEST(VectorCost, BlocksInOneBankGroupTakeTurns) {
  for (const auto& [stride, cycles] : {std::pair{1, 1}, {8, 4}, {16, 8}, {17, 1}})
    EXPECT_EQ(cycles_per_repeat({VOp::abs, fp16, false, kAdd.dst, {ub(0), stride}}), cycles);
  EXPECT_EQ(cycles_per_repeat(kAdd), 1);
  for (const Index b : {0x4000, 0x10000})
    EXPECT_EQ(cycles_per_repeat({VOp::add, fp32, false, kAdd.dst, kAdd.a, {ub(b)}}), 2);
  for (const Index dst : {0x4000, 0x10100})
    EXPECT_EQ(cycles_per_repeat({VOp::add, fp32, false, {ub(dst)}, kAdd.a, kAdd.b}), 1);
}

TEST(VectorCasts, QuantisingThroughFp16RoundsTwice) {
  const auto quantise = [](std::initializer_list<DType> steps, Rounding rounding) {
    Rig rig("910b2");
    rig.memory.set(ub(0), std::array{100.51F, 101.49F, 2.5F, -2.5F, 200.7F});
    Address at = ub(0);
    EXPECT_TRUE(rig.run(
        [&](Core& core) {
          DType from = fp32;
          for (const DType to : steps) {
            core.cast({to,
                       std::exchange(from, to),
                       std::exchange(rounding, Rounding::nearest_even),
                       1,
                       {at + 512},
                       {at}});
            core.barrier(Pipe::V);
            at = at + 512;
          }
        },
        CoreMix::vector));
    return rig.memory.get<std::array<std::int8_t, 5>>(at);
  };
  using ::testing::ElementsAre;
  EXPECT_THAT(quantise({fp16, int8}, Rounding::nearest_even), ElementsAre(100, 102, 2, -2, 127));
  EXPECT_THAT(quantise({int32, fp16, int8}, Rounding::nearest_even),
              ElementsAre(101, 101, 2, -2, 127));
  EXPECT_THAT(quantise({int32, fp16, int8}, Rounding::ties_away),
              ElementsAre(101, 101, 3, -3, 127));
}

TEST(ScalarUnit, ReadsAndWritesOneElement) {
  Rig rig("910b2");
  Memory expected = rig.memory;
  expected.copy(rig.gm(12), ub(4), 4);
  expected.copy(ub(34), rig.gm(6), 2);
  EXPECT_TRUE(rig.gives(
      expected,
      [&](Core& core) {
        core.write(rig.gm(12), int32, core.read(ub(4), int32));
        core.write(ub(34), int16, core.read(rig.gm(6), int16));
      },
      CoreMix::vector));
}

TEST(ScalarUnit, ReadsOnlyControlTensorsWithoutData) {
  const auto run = [](bool timing_only, bool is_control, std::int32_t count) {
    Device device(load_chip("910b2"), {.timing_only = timing_only});
    const TensorSpec spec{{int32}, {1}};
    const Global tensor =
        is_control ? device.allocate_control("n", spec) : device.allocate("n", spec);
    device.mark_written(tensor);
    if (is_control) std::memcpy(device.write(tensor).data(), &count, sizeof count);
    return device.launch({.mix = CoreMix::vector}, [&](Core& core) {
      const auto repeats = static_cast<Index>(core.read(tensor.address(), int32));
      core.vector({.op = VOp::dup, .dst = {ub(0)}, .repeats = repeats});
    });
  };
  const Report timed = run(true, true, 200);
  EXPECT_TRUE(timed.ok());
  EXPECT_EQ(timed.cycles, run(false, true, 200).cycles);
  EXPECT_GT(timed.cycles, run(true, true, 1).cycles);
  EXPECT_THAT([&] { run(true, false, 0); },
              ::testing::ThrowsMessage<RequestError>(HasSubstr("control_input")));
}

TEST(BypassHint, KeepsBytesOutOfL2) {
  for (const bool bypass : {false, true}) {
    Device device(load_chip("910b2"), {.timing_only = true});
    Address src = device.allocate("x", {{u8}, {4096}}).address();
    const auto hit_ratio = [&](bool bypass_l2) {
      src.bypass_l2 = bypass_l2;
      return device
          .launch({.mix = CoreMix::vector},
                  [&](Core& core) {
                    core.copy({ub(0), src, 128});
                  },
                  {.checks = false})
          .l2_hit_ratio;
    };
    EXPECT_EQ(hit_ratio(bypass), 0);
    EXPECT_EQ(hit_ratio(false), bypass ? 0 : 1);
    EXPECT_EQ(hit_ratio(true), 0);
  }
}

TEST(VectorOverflow, ANanFromOverflowFailsVerification) {
  for (const double limit : {9, 50}) {
    Device device("910b2");
    const Global y = device.allocate("y", {{fp32}, {1, 2}});
    const Report report = device.launch({.mix = CoreMix::vector}, [&](Core& core) {
      core.write(ub(0), fp32, 0);
      core.write(ub(4), fp32, 50);
      const auto step = [&](VOp op, Index dst, double scalar) {
        core.barrier_all();
        core.vector({op, fp32, false, {ub(dst)}, {ub(0)}, {ub(256)}, scalar});
      };
      core.set_mask(Mask::lanes(0, 2));
      step(VOp::mins, 0, limit);
      step(VOp::muls, 0, 2);
      step(VOp::exp, 0, 0);
      step(VOp::adds, 256, 1);
      step(VOp::adds, 0, -1);
      step(VOp::div, 0, 0);
      core.set_mask({});
      core.barrier_all();
      core.padded_copy({y.address(), ub(0), fp32, 8});
    });
    ASSERT_TRUE(report.ok()) << to_string(report.diagnostics[0]);
    Verifier verifier(std::vector<Verifier::Operand>(y.region(), {"y", &device.read(y)}),
                      Overflow::ieee);
    verifier.expect(y, [](Index /*row*/, Index col) { return static_cast<double>(col); }, {1e-3});
    EXPECT_EQ(verifier.failure().has_value(), limit == 50);
  }
}

}  // namespace
}  // namespace cubesim::testing

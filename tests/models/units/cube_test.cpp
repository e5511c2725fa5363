// mmad, bit for bit against its stated order of summation.

#include "support/arithmetic.h"
#include "support/rig.h"

namespace cubesim::testing {
namespace {

Mmad product(DType dtype, Index m, Index n, Index k, Start start = Start::zero) {
  return {{L0C, 1024}, {L0A, 512}, {L0B, 1024}, dtype, m, n, k, start, {BT, 64}};
}

Address a_at(const Rig& rig, const Mmad& op, Index i, Index p) {
  if (op.m == 1 && !op.disable_gemv) return op.a + p * size_of(op.dtype);
  if (rig.chip().name == "950") return op.a + fractal_offset(i, p, op.dtype, 1, ceil_div(op.m, 16));
  const Index stored_k = op.k_padded_to_16 ? round_up(op.k, 16) : op.k;
  return op.a + fractal_offset(i, p, op.dtype, ceil_div(stored_k, c0(op.dtype)), 1);
}
Address b_at(const Mmad& op, Index p, Index j) {
  return op.b + fractal_offset(j, p, op.dtype, 1, ceil_div(op.n, 16));
}
Address c_at(const Mmad& op, Index i, Index j) {
  return op.c + 4 * (j / 16 * round_up(op.m, 16) * 16 + i * 16 + j % 16);
}

// Sets every element of A and B, each to `value(p)` for its place p along k.
void set_operands(Rig& rig, const Mmad& op, const std::function<float(Index)>& value) {
  for (Index p = 0; p < op.k; ++p) {
    for (Index i = 0; i < op.m; ++i) rig.memory.set_number(a_at(rig, op, i, p), op.dtype, value(p));
    for (Index j = 0; j < op.n; ++j) rig.memory.set_number(b_at(op, p, j), op.dtype, value(p));
  }
}

float operand_at(Rig& rig, Address address, DType dtype, Hf32 hf32) {
  if (dtype == DType::int8) return rig.memory.get<std::int8_t>(address);
  if (dtype != DType::fp32) return Float16(dtype).decode(rig.memory.get<std::uint16_t>(address));
  const auto value = rig.memory.get<float>(address);
  if (hf32 == Hf32::off || value == 0) return value;
  const int shift = (rig.chip().name == "950" ? 10 : 11) - std::ilogb(value);
  const float units = std::ldexp(value, shift);
  return std::ldexp(hf32 == Hf32::ties_away ? std::round(units) : std::nearbyint(units), -shift);
}

// The bits of one result.
std::int32_t naive_sum(Rig& rig, const Mmad& op, Hf32 hf32, Index i, Index j) {
  auto whole = op.start == Start::zero
                   ? 0
                   : rig.memory.get<std::int32_t>(op.start == Start::bias ? op.bias + 4 * j
                                                                          : c_at(op, i, j));
  auto sum = std::bit_cast<float>(whole);
  for (const Span ks : Cuts(op.k, 16)) {
    float group = 0;
    for (Index p = ks.begin; p < ks.end(); ++p) {
      group = std::fma(operand_at(rig, a_at(rig, op, i, p), op.dtype, hf32),
                       operand_at(rig, b_at(op, p, j), op.dtype, hf32), group);
    }
    sum += group;
    if (op.dtype == DType::int8) whole += static_cast<std::int32_t>(group);
  }
  return op.dtype == DType::int8 ? whole : std::bit_cast<std::int32_t>(sum);
}

void check_random_product(Rig& rig, DType dtype, Hf32 hf32) {
  Mmad op = product(dtype, rig.pick(0, 3) == 0 ? 1 : rig.pick(2, 40), rig.pick(1, 35),
                    rig.pick(1, 70), rig.pick({Start::zero, Start::keep, Start::bias}));
  op.disable_gemv = rig.chip().name == "950" && rig.flip();
  op.k_padded_to_16 = rig.chip().name != "950" && dtype == DType::fp32 && rig.flip();
  // The padding keeps its random bytes, NaNs among them. Short mantissas make HF32 meet ties.
  set_operands(rig, op, [&](Index /*p*/) {
    return rig.flip() ? 127 * rig.fraction() : static_cast<float>(rig.pick(-8191, 8191)) / 128;
  });
  for (Index j = 0; j < op.n; ++j) {
    rig.memory.set_number(op.bias + 4 * j, accumulator_for(dtype), 999 * rig.fraction());
    for (Index i = 0; i < op.m; ++i)
      rig.memory.set_number(c_at(op, i, j), accumulator_for(dtype), 999 * rig.fraction());
  }
  std::vector<std::int32_t> expected(op.m * op.n);
  for (Index at = 0; at < op.m * op.n; ++at)
    expected[at] = naive_sum(rig, op, hf32, at / op.n, at % op.n);
  const Memory before = rig.memory;
  on_every_simd_target([&] {
    rig.memory = before;
    ASSERT_TRUE(rig.run([&](Core& core) {
      core.set_hf32(hf32);
      core.mmad(op);
      core.set_hf32(Hf32::off);
    }));
    for (Index at = 0; at < op.m * op.n; ++at) {
      ASSERT_EQ(rig.memory.get<std::int32_t>(c_at(op, at / op.n, at % op.n)), expected[at])
          << fmt::format("{} {} {}x{}x{}, element {}", rig.chip().name, name(dtype), op.m, op.n,
                         op.k, at);
    }
  });
}

TEST(Cube, SumsGroupsOfSixteenInOrder) {
  for (const char* chip : {"910b2", "950"}) {
    Rig rig(chip);
    for (int round = 0; round < 10; ++round) {
      for (const DType dtype : {DType::fp16, DType::bf16, DType::fp32, DType::int8})
        check_random_product(rig, dtype, Hf32::off);
      check_random_product(rig, DType::fp32, Hf32::nearest_even);
      check_random_product(rig, DType::fp32, Hf32::ties_away);
    }
  }
}

template <class Sum = float>
Sum first_result(Rig& rig, const Mmad& op, Overflow overflow = Overflow::ieee) {
  EXPECT_TRUE(rig.run([&](Core& core) {
    core.set_overflow(overflow);
    core.mmad(op);
    core.set_overflow(Overflow::ieee);
  }));
  return rig.memory.get<Sum>(op.c);
}

TEST(Cube, IgnoresWhatAnEarlierTileLeftInThePadding) {
  Rig rig("910b2");
  set_operands(rig, product(DType::fp16, 16, 16, 80), [](Index p) { return p < 72 ? 1 : 2; });
  EXPECT_EQ(first_result(rig, product(DType::fp16, 16, 16, 72)), 72);
  EXPECT_EQ(first_result(rig, product(DType::fp16, 16, 16, 80)), 104);
}

TEST(Cube, AddsEachGroupToTheOldSum) {
  Rig rig("910b2");
  const Mmad large = product(DType::fp16, 16, 16, 16);
  set_operands(rig, large, [](Index p) { return p == 0 ? 4096 : 0; });
  EXPECT_EQ(first_result(rig, large), 16777216);
  const Mmad small = product(DType::fp16, 16, 16, 32, Start::keep);
  set_operands(rig, small, [](Index p) { return p % 16 == 0 ? 1 : 0; });
  EXPECT_EQ(first_result(rig, small), 16777216);
}

TEST(Cube, IntegersAreExactPastFp32AndThenSaturate) {
  Rig rig("910b2");
  const Mmad op = product(DType::int8, 2, 1, 3001, Start::keep);
  on_every_simd_target([&] {
    set_operands(rig, op, [](Index /*p*/) { return 127; });
    rig.memory.set(op.c, 0);
    EXPECT_EQ(first_result<std::int32_t>(rig, op), 3001 * 127 * 127);
    rig.memory.set(op.c, INT32_MAX - 5);
    EXPECT_EQ(first_result<std::int32_t>(rig, op), INT32_MAX);
    for (Index p = 0; p < op.k; ++p) rig.memory.set_number(b_at(op, p, 0), op.dtype, -128);
    rig.memory.set(op.c, INT32_MIN + 5);
    EXPECT_EQ(first_result<std::int32_t>(rig, op), INT32_MIN);
  });
}

TEST(Cube, SpecialValuesFollowTheOverflowMode) {
  Rig rig("910b2");
  const auto times = [&](float a, float b, Overflow overflow) {
    const Mmad op = product(DType::fp32, 1, 1, 1);
    rig.memory.set(op.a, a);
    rig.memory.set(op.b, b);
    return first_result(rig, op, overflow);
  };
  on_every_simd_target([&] {
    EXPECT_TRUE(std::isnan(times(INFINITY, 0, Overflow::ieee)));
    EXPECT_EQ(times(-1e30F, 1e30F, Overflow::ieee), -INFINITY);
    EXPECT_EQ(times(INFINITY, 0, Overflow::saturate), 0);
    EXPECT_EQ(times(NAN, 1, Overflow::saturate), 0);
    EXPECT_EQ(times(-1e30F, 1e30F, Overflow::saturate), std::numeric_limits<float>::lowest());
  });
}

}  // namespace
}  // namespace cubesim::testing

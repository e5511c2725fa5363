// The fixpipe's conversions and output forms, against formulas for each element.

#include "support/arithmetic.h"
#include "support/rig.h"

namespace cubesim::testing {
namespace {

using Form = Fixpipe::Form;

struct Mode {
  DType from;
  DType to;
  bool scaled;
  bool needs_950 = false;
};
constexpr std::array<Mode, 13> kModes{{{DType::fp32, DType::fp32, false},
                                       {DType::int32, DType::int32, false},
                                       {DType::fp32, DType::fp16, false},
                                       {DType::fp32, DType::bf16, false},
                                       {DType::int32, DType::fp16, true},
                                       {DType::int32, DType::int8, true},
                                       {DType::int32, DType::u8, true},
                                       {DType::fp32, DType::int8, true},
                                       {DType::fp32, DType::u8, true},
                                       {DType::int32, DType::bf16, true, true},
                                       {DType::fp32, DType::fp16, true, true},
                                       {DType::fp32, DType::bf16, true, true},
                                       {DType::fp32, DType::fp32, true, true}}};

// The bits of one output.
std::int32_t convert(std::int32_t sum, const Fixpipe& op, std::uint64_t word, bool is_950,
                     Overflow overflow) {
  const auto bits = [&](int high, int low) {
    return static_cast<int>(word << (63 - high) >> (63 - high + low));
  };
  if (op.to == DType::int32) return op.relu ? std::max(sum, 0) : sum;
  if (op.from == DType::int32 && !is_950 && bits(36, 36) == 1)
    sum = std::clamp(sum >> (bits(35, 32) + 1), -32768, 32767);
  float value = op.from == DType::int32 ? static_cast<float>(sum) : std::bit_cast<float>(sum);
  const bool cut = op.relu && value < 0;
  if (op.quant == Quant::none) {
    value = cut ? 0 : value;
  } else {
    value *= cut ? 0 : std::bit_cast<float>(bits(31, 13) << 13);
  }
  if (op.to == DType::fp32) return std::bit_cast<std::int32_t>(value);
  if (is_float(op.to)) return Float16(op.to).encode(value, overflow);
  const int level = static_cast<int>(std::nearbyint(std::clamp(value, -256.0F, 255.0F))) +
                    (bits(45, 37) ^ 256) - 256;
  return bits(46, 46) == 1 ? std::clamp(level, -128, 127) : std::clamp(level, 0, 255);
}

// Every bit is random, but for the exponent and the signedness.
std::uint64_t random_word(Rig& rig, DType to) {
  const std::uint64_t noise = rig.pick(0, 0xFFFF'FFFF) * std::uint64_t{0x1'9E37'79B1};
  const std::uint64_t fixed = std::uint64_t{0xFF} << 23 | std::uint64_t{1} << 46;
  const std::uint64_t word =
      (noise & ~fixed) | rig.pick(118, 128) << 23 | Index{to == DType::int8} << 46;
  return rig.flip() ? word : word & ~std::uint64_t{0x7F'FFFF};  // A power of two makes ties.
}

Fixpipe random_store(Rig& rig, const Mode& mode, bool is_950) {
  Fixpipe op{rig.gm(64), {L0C, 64 * rig.pick(0, 3)}, mode.to, mode.from};
  const Index size = size_of(op.to);
  op.form = rig.pick({Form::nz, Form::nd, is_950 ? Form::dn : Form::nd});
  if ((is_950 || (op.form == Form::nz && size < 4)) && rig.flip()) op.dst = {L1, 32};
  if (op.to == DType::fp32 && op.dst.space == GM && rig.flip()) op.form = Form::nz_split;
  op.rows = rig.pick(1, 20);
  op.src_row_step = op.form == Form::dn ? rig.pick(1, 2) : 1;
  op.src_stride = op.rows * op.src_row_step + rig.pick(0, 5);
  if (op.form == Form::nd || op.form == Form::dn) {
    op.cols = rig.pick(1, 50);
    op.dst_stride = round_up(op.form == Form::nd ? op.cols : op.rows, op.dst.space == L1 ? 32 : 3);
    op.matrices = rig.pick(1, 2);
    op.src_matrix_pitch = rig.pick(0, 9);
    op.dst_matrix_pitch = 2048;
  } else {
    op.cols = (op.form == Form::nz ? 16 : 8) * rig.pick(1, 5);
    op.dst_stride = (2 * op.rows + rig.pick(0, 3)) * (is_950 ? 32 / size : 1);
  }
  op.relu = rig.flip();
  op.quant = mode.scaled ? rig.pick({Quant::scalar, Quant::vector}) : Quant::none;
  op.quant_word = random_word(rig, op.to);
  op.quant_words = {FB, 128};
  for (Index j = 0; j < op.cols; ++j)
    rig.memory.set(op.quant_words + 8 * j, random_word(rig, op.to));
  return op;
}

// In elements.
Index place_of(const Fixpipe& op, Index i, Index j, bool is_950) {
  if (op.form == Form::nd) return i * op.dst_stride + j;
  if (op.form == Form::dn) return j * op.dst_stride + i;
  const Index pitch = is_950 ? op.dst_stride : op.dst_stride * 32 / size_of(op.to);
  const Index width = op.form == Form::nz_split ? 8 : size_of(op.to) == 1 ? 32 : 16;
  const bool odd_last = width == 32 && j >= op.cols / 32 * 32;
  return j / width * pitch + i * (odd_last ? 16 : width) + j % width;
}

void check_random_store(Rig& rig, const Mode& mode, bool is_950) {
  const Fixpipe op = random_store(rig, mode, is_950);
  const Overflow overflow = rig.pick({Overflow::ieee, Overflow::saturate});
  for (Index at = 0; at < 24576; at += 4) {
    const float sum = std::ldexp(rig.fraction(), static_cast<int>(rig.pick(2, 27)));
    rig.memory.set_number({L0C, at}, op.from, sum);
  }
  Memory expected = rig.memory;
  for (Index matrix = 0; matrix < op.matrices; ++matrix) {
    const Address src = op.src + matrix * op.src_matrix_pitch * (is_950 ? 64 : 1024);
    for (Index at = 0; at < op.rows * op.cols; ++at) {
      const Index i = at / op.cols;
      const Index j = at % op.cols;
      const std::int32_t bits =
          convert(expected.get<std::int32_t>(
                      src + 4 * ((j / 16 * op.src_stride + i * op.src_row_step) * 16 + j % 16)),
                  op,
                  op.quant == Quant::vector ? expected.get<std::uint64_t>(op.quant_words + 8 * j)
                                            : op.quant_word,
                  is_950, overflow);
      const Index place = matrix * op.dst_matrix_pitch + place_of(op, i, j, is_950);
      std::memcpy(expected.at(op.dst + place * size_of(op.to)), &bits, size_of(op.to));
    }
  }
  const Memory before = rig.memory;
  on_every_simd_target([&] {
    rig.memory = before;
    const auto body = [&](Core& core) {
      core.set_overflow(overflow);
      core.fixpipe(op);
      core.set_overflow(Overflow::ieee);
    };
    EXPECT_TRUE(rig.gives(expected, body))
        << fmt::format("{} to {}, form {}, {} x {}", name(op.from), name(op.to),
                       static_cast<int>(op.form), op.rows, op.cols);
  });
}

TEST(Fixpipe, ConvertsAndArrangesInEveryMode) {
  for (const bool is_950 : {false, true}) {
    Rig rig(is_950 ? "950" : "910b2");
    for (const Mode& mode : kModes) {
      for (int round = 0; round < 12 && (is_950 || !mode.needs_950); ++round)
        check_random_store(rig, mode, is_950);
    }
  }
}

template <class Out, class Sum>
Out convert_one(Rig& rig, Fixpipe op, Sum sum, Overflow overflow = Overflow::ieee) {
  op.dst = rig.gm();
  op.src = {L0C};
  op.rows = op.cols = op.src_stride = op.dst_stride = 1;
  rig.memory.set(op.src, sum);
  EXPECT_TRUE(rig.run([&](Core& core) {
    core.set_overflow(overflow);
    core.fixpipe(op);
    core.set_overflow(Overflow::ieee);
  }));
  return rig.memory.get<Out>(op.dst);
}

TEST(Fixpipe, RequantisesWithAScaleOfAHalfAndAnOffsetOfMinusThree) {
  Rig rig("910b2");
  Fixpipe op{.to = DType::int8,
             .from = DType::int32,
             .quant = Quant::scalar,
             .quant_word = 0x7FA03F000000};
  for (const auto& [sum, output] : {std::pair{5, -1}, {7, 1}, {-9, -7}, {1000, 127}, {-1000, -128}})
    EXPECT_EQ(convert_one<std::int8_t>(rig, op, sum), output) << sum;
  op.relu = true;
  EXPECT_EQ(convert_one<std::int8_t>(rig, op, -9), -3);
  op.from = DType::fp32;
  on_every_simd_target([&] {
    EXPECT_EQ(convert_one<std::int8_t>(rig, op, NAN), -3);
    EXPECT_EQ(convert_one<std::int8_t>(rig, op, INFINITY), 127);
  });
}

TEST(Fixpipe, CutsTheScaleShortAndOverflowsByTheMode) {
  Rig rig("910b2");
  const auto half = [&](const Fixpipe& op, auto sum, Overflow overflow) {
    return Float16(DType::fp16).decode(convert_one<std::uint16_t>(rig, op, sum, overflow));
  };
  const Fixpipe tenth{
      .to = DType::fp16, .from = DType::int32, .quant = Quant::scalar, .quant_word = 0x3DCCCCCD};
  EXPECT_EQ(half(tenth, 12345, Overflow::ieee), 1234);
  EXPECT_EQ(half(tenth, 1000000, Overflow::ieee), INFINITY);
  EXPECT_EQ(half(tenth, 1000000, Overflow::saturate), 65504);
  EXPECT_TRUE(std::isnan(half({.to = DType::fp16, .relu = true}, NAN, Overflow::ieee)));
  EXPECT_EQ(half({.to = DType::fp16}, NAN, Overflow::saturate), 0);
  EXPECT_EQ(half({.to = DType::fp16, .relu = true, .clip = 6}, 7.5F, Overflow::ieee), 6);
}

TEST(Fixpipe, AddsAtomicallyAfterConverting) {
  Rig rig("910b2");
  // 1.0001 becomes 1 first, and 2049 is then a tie that goes down. Adding first would give 2050.
  rig.memory.set({L0C}, 1.0001F);
  rig.memory.set_number(rig.gm(), DType::fp16, 2048);
  rig.memory.set({L0C, 4}, 5.0F);
  rig.memory.set_number(rig.gm(2), DType::fp16, 16);
  Memory expected = rig.memory;
  expected.set_number(rig.gm(2), DType::fp16, 21);
  EXPECT_TRUE(rig.gives(expected, [&](Core& core) {
    core.set_atomic(Atomic::add, DType::fp16);
    core.fixpipe({rig.gm(), {L0C}, DType::fp16, DType::fp32, Form::nd, 1, 2, 16, 2});
    core.set_atomic(Atomic::none);
  }));
}

}  // namespace
}  // namespace cubesim::testing

// Copies with random operands, against formulas for each element.

#include "support/rig.h"

namespace cubesim::testing {
namespace {

constexpr int kRounds = 40;

TEST(Copies, BlockCopyMovesBurstsAndSkipsGaps) {
  Rig rig("910b2");
  for (int round = 0; round < kRounds; ++round) {
    const Address local{rig.pick({L1, UB}), 32 * rig.pick(0, 9)};
    BlockCopy op{local,          rig.gm(rig.pick(0, 99)), rig.pick(0, 9),
                 rig.pick(0, 9), rig.pick(0, 3),          rig.pick(0, 3)};
    if (rig.flip()) std::swap(op.dst, op.src);
    Memory expected = rig.memory;
    for (Index i = 0; i < op.bursts; ++i) {
      expected.copy(op.dst + 32 * i * (op.blocks + op.dst_gap),
                    op.src + 32 * i * (op.blocks + op.src_gap), 32 * op.blocks);
    }
    ASSERT_TRUE(rig.gives(
        expected, [&](Core& core) { core.copy(op); },
        local.space == UB ? CoreMix::vector : CoreMix::cube));
  }
}

TEST(Copies, PaddedCopyIntoUbFillsEachBurstToABlock) {
  Rig rig("950");
  for (int round = 0; round < kRounds; ++round) {
    const DType dtype = rig.pick({DType::int8, DType::fp16, DType::fp32});
    const Index size = size_of(dtype);
    const Index count = rig.pick(1, 50);
    PaddedCopy op{{UB, 64},       rig.gm(rig.pick(3000, 3099)), dtype, count * size, rig.pick(1, 6),
                  rig.pick(0, 2), rig.pick(-300, 300)};
    if (rig.flip()) {
      op.left_pad = rig.pick(0, 32 / size);
      op.right_pad = rig.pick(0, 32 / size);
      op.pad_value = 0x12345678;
    }
    const Index stored = round_up((op.left_pad + count + op.right_pad) * size, 32);
    Memory expected = rig.memory;
    for (Index i = 0; i < op.bursts; ++i) {
      const Address src = op.src + i * (op.bytes + op.src_gap);
      for (Index j = 0; j < stored / size; ++j) {
        const Address dst = op.dst + i * (stored + 32 * op.dst_gap) + j * size;
        const bool is_data = j >= op.left_pad && j < op.left_pad + count;
        expected.copy(dst, src + (is_data ? (j - op.left_pad) * size : 0), size);
        if (!is_data && op.pad_value) std::memcpy(expected.at(dst), &*op.pad_value, size);
      }
    }
    ASSERT_TRUE(rig.gives(
        expected, [&](Core& core) { core.padded_copy(op); }, CoreMix::vector));
  }
}

TEST(Copies, PaddedCopyOutOfUbWritesOnlyItsBytes) {
  Rig rig("910b2");
  for (int round = 0; round < kRounds; ++round) {
    const PaddedCopy op{rig.gm(rig.pick(0, 99)), {UB, 32},        DType::u8,     rig.pick(0, 99),
                        rig.pick(0, 6),          rig.pick(0, 40), rig.pick(0, 2)};
    Memory expected = rig.memory;
    for (Index i = 0; i < op.bursts; ++i) {
      expected.copy(op.dst + i * (op.bytes + op.dst_gap),
                    op.src + i * (round_up(op.bytes, 32) + 32 * op.src_gap), op.bytes);
    }
    ASSERT_TRUE(rig.gives(
        expected, [&](Core& core) { core.padded_copy(op); }, CoreMix::vector));
  }
}

TEST(Copies, NarrowRowsLeaveUbABlockApart) {
  Rig rig("910b2");
  for (Index i = 0; i < 32; ++i) rig.memory.set({UB, 4 * i}, static_cast<float>(i));
  Memory expected = rig.memory;
  expected.set(rig.gm(), std::array<float, 4>{0, 8, 16, 24});
  expected.set(rig.gm(100), std::array<float, 4>{0, 1, 2, 3});
  const auto body = [&](Core& core) {
    core.padded_copy({rig.gm(), {UB}, DType::fp32, 4, 4});
    core.padded_copy({rig.gm(100), {UB}, DType::fp32, 16, 1});
  };
  EXPECT_TRUE(rig.gives(expected, body, CoreMix::vector));
}

TEST(Copies, NdToNzScattersBlocksAndZeroesTheEndOfEachRow) {
  Rig rig("910b2");
  for (int round = 0; round < kRounds; ++round) {
    const DType dtype = rig.pick({DType::int8, DType::bf16, DType::fp32});
    const Index size = size_of(dtype);
    const Index width = 32 / size;
    NdToNz op{{L1, 96}, rig.gm(rig.pick(0, 9)), dtype, rig.pick(1, 20), rig.pick(1, 40)};
    op.src_pitch = rig.pick(1, 70);
    const bool rows_inside = rig.flip();
    const Index inner = rig.pick(1, 2);
    op.dst_row_stride = rows_inside ? inner : inner * 5 + rig.pick(0, 2);
    op.dst_c0_stride = rows_inside ? inner * op.rows + rig.pick(0, 2) : inner;
    op.matrices = rig.pick(1, 3);
    op.src_matrix_pitch = rig.pick(0, 999);
    op.dst_matrix_pitch = 256 * width;
    Memory expected = rig.memory;
    for (Index i = 0; i < op.matrices; ++i) {
      for (Index r = 0; r < op.rows; ++r) {
        for (Index c = 0; c < round_up(op.cols, width); ++c) {
          const Address dst = op.dst + (i * op.dst_matrix_pitch + c % width) * size +
                              32 * (c / width * op.dst_c0_stride + r * op.dst_row_stride);
          expected.copy(dst, op.src + (i * op.src_matrix_pitch + r * op.src_pitch + c) * size,
                        size);
          if (c >= op.cols) std::memset(expected.at(dst), 0, size);
        }
      }
    }
    ASSERT_TRUE(rig.gives(expected, [&](Core& core) { core.nd_to_nz(op); }));
  }
}

TEST(Copies, FillCountsBlocksInL1AndFractalsInL0) {
  Rig rig("910b2");
  for (int round = 0; round < kRounds; ++round) {
    const Fill op{{rig.pick({L1, L0A, L0B}), 512},
                  rig.pick(0, 4),
                  rig.pick(0, 4),
                  rig.pick(0, 2),
                  static_cast<std::uint32_t>(rig.pick(0, 0xFFFF'FFFF))};
    const Index unit = op.dst.space == L1 ? 32 : 512;
    Memory expected = rig.memory;
    for (Index i = 0; i < op.repeats; ++i) {
      for (Index j = 0; j < op.units * unit; j += 4)
        expected.set(op.dst + i * (op.units + op.gap) * unit + j, op.pattern);
    }
    ASSERT_TRUE(rig.gives(expected, [&](Core& core) { core.fill(op); }));
  }
}

TEST(Copies, LoadBiasWidensToFourBytes) {
  for (const auto& [chip, unit] : {std::pair{"910b2", 64}, {"950", 32}}) {
    Rig rig(chip);
    for (const DType dtype : {DType::fp32, DType::int32, DType::fp16, DType::bf16}) {
      if (dtype == DType::bf16 && unit == 64) continue;
      const LoadBias op{{BT, 64}, {L1, 32}, dtype, 2, 3, 2, 1};
      const Index count = op.length * unit / 4;
      std::vector<float> values;
      for (Index i = 0; i < op.bursts * count; ++i) {
        const Address src = op.src + i * size_of(dtype) + i / count * 32;
        values.push_back(rig.memory.set_number(src, dtype, 1000 * rig.fraction()));
      }
      Memory expected = rig.memory;
      for (Index i = 0; i < op.bursts * count; ++i) {
        expected.set_number(op.dst + 4 * i + i / count * op.dst_gap * unit,
                            is_float(dtype) ? DType::fp32 : DType::int32, values[i]);
      }
      EXPECT_TRUE(rig.gives(expected, [&](Core& core) { core.load_bias(op); })) << name(dtype);
    }
  }
}

TEST(Copies, LoadQuantCountsTheUnitOfItsChip) {
  for (const auto& [chip, unit] : {std::pair<const char*, Index>{"910b2", 128}, {"950", 64}}) {
    Rig rig(chip);
    const LoadQuant op{{FB, 128}, {L1, 32}, 3, 2, 1, 5};
    Memory expected = rig.memory;
    expected.copy(op.dst, op.src, 3 * unit);
    expected.copy(op.dst + 4 * unit, op.src + 3 * unit + 160, 3 * unit);
    EXPECT_TRUE(rig.gives(expected, [&](Core& core) { core.load_quant(op); }));
  }
}

TEST(Copies, AtomicsUpdateGmInTheirOwnDtype) {
  Rig rig("910b2");
  for (const DType dtype : {DType::int8, DType::int32, DType::fp16, DType::bf16, DType::fp32}) {
    for (const Atomic atomic : {Atomic::add, Atomic::max, Atomic::min}) {
      const Address src{rig.pick({L1, UB})};
      const Index size = size_of(dtype);
      std::vector<float> results;
      for (Index at = 0; at < 96; at += size) {
        const float old = rig.memory.set_number(rig.gm(at), dtype, 60 * rig.fraction());
        const float given = rig.memory.set_number(src + at, dtype, 60 * rig.fraction());
        results.push_back(atomic == Atomic::add   ? old + given
                          : atomic == Atomic::max ? std::max(old, given)
                                                  : std::min(old, given));
      }
      Memory expected = rig.memory;
      for (Index at = 0; at < 96; at += size)
        expected.set_number(rig.gm(at), dtype, results[at / size]);
      const auto body = [&](Core& core) {
        core.set_atomic(atomic, dtype);
        core.copy({rig.gm(), src, 3});
        core.set_atomic(Atomic::none);
      };
      EXPECT_TRUE(rig.gives(expected, body, src.space == UB ? CoreMix::vector : CoreMix::cube))
          << name(dtype) << ", mode " << static_cast<int>(atomic);
    }
  }
}

}  // namespace
}  // namespace cubesim::testing

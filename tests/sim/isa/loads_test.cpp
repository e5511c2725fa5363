// Loads into L0A and L0B with random operands, against formulas for each element.

#include "support/rig.h"

namespace cubesim::testing {
namespace {

constexpr int kRounds = 40;

DType any_width(Rig& rig) { return rig.pick({DType::int8, DType::fp16, DType::fp32}); }

template <class Visit>
void for_each_element(Index rows, Index cols, Visit visit) {
  for (Index i = 0; i < rows * cols; ++i) visit(i / cols, i % cols);
}

TEST(Loads, Load2dGathersFractalsAndTurnsEachByItself) {
  Rig rig("910b2");
  for (int round = 0; round < kRounds; ++round) {
    const bool from_gm = rig.flip();
    const Load2d op{{rig.pick({L0A, L0B}), 512},
                    from_gm ? rig.gm(6) : Address{L1, 32},
                    DType::fp16,
                    rig.pick(0, 6),
                    rig.pick(0, 4),
                    rig.pick(0, 3),
                    rig.pick(0, 5),
                    !from_gm && rig.flip()};
    Memory expected = rig.memory;
    for (Index r = 0; r < op.repeats; ++r) {
      for_each_element(16, 16, [&](Index i, Index j) {
        expected.copy(
            op.dst + 512 * r * (1 + op.dst_gap) + 2 * (op.transpose ? 16 * j + i : 16 * i + j),
            op.src + 512 * (op.start + r * op.src_stride) + 2 * (16 * i + j), 2);
      });
    }
    ASSERT_TRUE(rig.gives(expected, [&](Core& core) { core.load_2d(op); })) << round;
  }
}

TEST(Loads, Load2dV2MovesOrTurnsAWholeWindow) {
  Rig rig("950");
  for (int round = 0; round < kRounds; ++round) {
    const DType dtype = any_width(rig);
    const bool turns = rig.flip();
    const Load2dV2 op{{rig.pick({L0A, L0B}), 1024},
                      {L1, 16416},
                      dtype,
                      rig.pick(1, 2) * (turns && dtype == DType::int8 ? 2 : 1),
                      rig.pick(1, 2) * (turns && dtype == DType::fp32 ? 2 : 1),
                      rig.pick(-6, 6),
                      rig.pick(4, 6),
                      rig.pick(0, 3),
                      rig.pick(0, 3),
                      turns};
    const Address window = op.src + 512 * (op.k_start * std::abs(op.src_stride) + op.m_start);
    Memory expected = rig.memory;
    for_each_element(16 * op.m_steps, c0(dtype) * op.k_steps, [&](Index i, Index j) {
      expected.copy(op.dst + fractal_offset(turns ? j : i, turns ? i : j, dtype, 1, op.dst_stride),
                    window + fractal_offset(i, j, dtype, 1, op.src_stride), size_of(dtype));
    });
    ASSERT_TRUE(rig.gives(expected, [&](Core& core) { core.load_2d_v2(op); })) << round;
  }
}

TEST(Loads, LoadTransposedTurnsSquares) {
  for (const bool is_950 : {false, true}) {
    Rig rig(is_950 ? "950" : "910b2");
    for (int round = 0; round < kRounds; ++round) {
      const DType dtype = any_width(rig);
      LoadTransposed op{{is_950 ? L0B : rig.pick({L0A, L0B})}, {L1, 64}, dtype, rig.pick(1, 3)};
      op.src_stride = rig.pick(0, 3);
      op.start = rig.pick(0, 3);
      op.src_fractal_gap = is_950 ? rig.pick(0, 2) : 0;
      const bool interleaves = rig.flip();
      op.dst_gap = interleaves ? 0 : rig.pick(2, 3);
      op.dst_fractal_gap = interleaves ? rig.pick(2, 3) : rig.pick(0, 1);
      const Index side = dtype == DType::int8 ? 32 : 16;
      const Index unit = is_950 ? 512 : side * side * size_of(dtype);
      const Index dst_step = 1 + op.dst_fractal_gap;
      const Index src_step = 1 + op.src_fractal_gap;
      Memory expected = rig.memory;
      for (Index r = 0; r < op.repeats; ++r) {
        for_each_element(side, side, [&](Index i, Index j) {
          expected.copy(
              op.dst + 512 * r * (1 + op.dst_gap) + fractal_offset(j, i, dtype, dst_step, dst_step),
              op.src + unit * (op.start + r * op.src_stride) +
                  fractal_offset(i, j, dtype, src_step, src_step),
              size_of(dtype));
        });
      }
      ASSERT_TRUE(rig.gives(expected, [&](Core& core) { core.load_transposed(op); })) << round;
    }
  }
}

Img2col::Filter random_filter(Rig& rig) {
  const auto pick = [&](int low, int high) { return static_cast<int>(rig.pick(low, high)); };
  return {pick(1, 3), pick(1, 3), pick(1, 2), pick(0, 4), pick(0, 4)};
}

Index positions(Index pixels, const Img2col::Filter& f) {
  return (pixels + f.pad_before + f.pad_after - f.dilation * (f.size - Index{1}) - 1) / f.stride +
         1;
}

Img2col random_load_3d(Rig& rig) {
  Img2col op{{rig.pick({L0A, L0B})}, {L1, 32}, any_width(rig), rig.flip(), 0x0A0B0C0D};
  if (op.dtype == DType::int8 && rig.chip().name != "950") op = {{L0A}, op.src, op.dtype};
  const Index width = c0(op.dtype);
  op.height = rig.pick(5, 9);
  op.width = rig.pick(5, 12);
  op.channels = width * rig.pick(1, 3);
  if (rig.pick(0, 3) > 0) {
    op.down = random_filter(rig);
    op.across = random_filter(rig);
  }
  const Index rows = positions(op.height, op.down) * positions(op.width, op.across);
  const Index groups = op.channels / width * op.down.size * op.across.size;
  op.m_start = rig.pick(0, rows - 1);
  op.m_extent = std::min(16 * rig.pick(1, 4), rows - op.m_start);
  op.k_start = width * rig.pick(0, groups - 1);
  op.k_extent = std::min(width * rig.pick(1, 4), width * groups - op.k_start);
  op.dst_stride = 9;
  return op;
}

// Where the source has element (m, k) of the expanded matrix, unless that is padding.
std::optional<Address> pixel_of(const Img2col& op, Index m, Index k) {
  const Index width = c0(op.dtype);
  const Index out_width = positions(op.width, op.across);
  const Index kw = k / width % op.across.size;
  const Index kh = k / width / op.across.size % op.down.size;
  const Index plane = k / width / op.across.size / op.down.size;
  const Index h = m / out_width * op.down.stride + kh * op.down.dilation - op.down.pad_before;
  const Index w = m % out_width * op.across.stride + kw * op.across.dilation - op.across.pad_before;
  if (h < 0 || h >= op.height || w < 0 || w >= op.width) return std::nullopt;
  return op.src + 32 * ((plane * op.height + h) * op.width + w) + k % width * size_of(op.dtype);
}

TEST(Loads, Load3dExpandsAnImage) {
  for (const bool is_950 : {false, true}) {
    Rig rig(is_950 ? "950" : "910b2");
    for (int round = 0; round < 4 * kRounds; ++round) {
      const Img2col op = random_load_3d(rig);
      // The rest of a partly filled fractal is unspecified, so only the window is compared.
      ASSERT_TRUE(rig.run([&](Core& core) { core.load_3d(op); })) << round;
      const bool turns = op.transpose || op.dst.space == L0B;
      const Index across = ceil_div(turns ? round_up(op.m_extent, 16) : op.k_extent, c0(op.dtype));
      const Shape steps = op.dst.space == L0B ? Shape{1, ceil_div(op.k_extent, 16)}
                          : is_950            ? Shape{1, op.dst_stride}
                                              : Shape{across, 1};
      Memory expected = rig.memory;
      for_each_element(op.m_extent, op.k_extent, [&](Index i, Index j) {
        const Address dst =
            op.dst + fractal_offset(turns ? j : i, turns ? i : j, op.dtype, steps.rows, steps.cols);
        const auto pixel = pixel_of(op, op.m_start + i, op.k_start + j);
        std::memcpy(expected.at(dst),
                    pixel ? static_cast<const void*>(expected.at(*pixel)) : &op.pad_value,
                    size_of(op.dtype));
      });
      ASSERT_TRUE(expected.bytes[op.dst.space] == rig.memory.bytes[op.dst.space])
          << rig.chip().name << ", round " << round;
    }
  }
}

}  // namespace
}  // namespace cubesim::testing

#include <bit>
#include <numeric>

#include "support/arithmetic.h"

namespace cubesim::testing {
namespace {

TEST(Convert, WidensEverySixteenBitValue) {
  std::vector<std::uint16_t> patterns(65536);
  std::iota(patterns.begin(), patterns.end(), 0);
  on_every_simd_target([&] {
    for (const DType dtype : {DType::fp16, DType::bf16}) {
      std::vector<float> wide(patterns.size());
      widen(wide.data(), patterns.data(), dtype, std::ssize(patterns));
      for (const std::uint16_t bits : patterns) {
        const float expected = Float16(dtype).decode(bits);
        ASSERT_TRUE(std::isnan(expected)
                        ? std::isnan(wide[bits])
                        : std::bit_cast<int>(wide[bits]) == std::bit_cast<int>(expected))
            << name(dtype) << " " << bits;
      }
    }
  });
}

TEST(Convert, NarrowsEveryValueEveryTieAndTheirNeighbours) {
  for (const DType dtype : {DType::fp16, DType::bf16}) {
    const Float16 format(dtype);
    std::vector<float> values{INFINITY, std::numeric_limits<float>::max(), 1e-45F};
    std::vector<int> nearest{format.infinity(), format.infinity(), 0};
    for (int bits = 0; bits < format.infinity(); ++bits) {
      const auto tie =
          static_cast<float>((format.magnitude(bits) + format.magnitude(bits + 1)) / 2);
      values.insert(values.end(), {format.decode(bits), std::nextafter(tie, 0.0F), tie,
                                   std::nextafter(tie, INFINITY)});
      nearest.insert(nearest.end(), {bits, bits, bits + bits % 2, bits + 1});
    }
    for (const int sign : {0, 0x8000}) {
      on_every_simd_target([&] {
        for (const Overflow overflow : {Overflow::ieee, Overflow::saturate}) {
          const int top = format.infinity() - (overflow == Overflow::saturate ? 1 : 0);
          std::vector<std::uint16_t> result(values.size());
          narrow(result.data(), dtype, values.data(), std::ssize(values), overflow);
          for (std::size_t i = 0; i < values.size(); ++i)
            ASSERT_EQ(result[i], sign + std::min(nearest[i], top))
                << name(dtype) << " " << values[i];
        }
      });
      for (float& value : values) value = -value;
    }
  }
}

TEST(Convert, NaNStaysNaNOrBecomesZero) {
  on_every_simd_target([] {
    for (const DType dtype : {DType::fp16, DType::bf16, DType::fp32}) {
      for (const std::uint32_t bits : {0x7FC00000U, 0x7F800001U, 0xFFFFFFFFU}) {
        EXPECT_TRUE(std::isnan(round_to(dtype, std::bit_cast<float>(bits))));
        EXPECT_EQ(round_to(dtype, std::bit_cast<float>(bits), Overflow::saturate), 0);
      }
    }
  });
}

TEST(Convert, IntegersRoundToEvenAndSaturate) {
  on_every_simd_target([] {
    const std::array<float, 7> values{2.5F, -3.5F, 200.7F, 3e9F, -INFINITY, NAN, 0x1p31F};
    std::array<std::int8_t, 8> bytes{0, 0, 0, 0, 0, 1, 0, 99};
    narrow(bytes.data(), DType::int8, values.data(), 7);
    EXPECT_EQ(bytes, (std::array<std::int8_t, 8>{2, -4, 127, 127, -128, 0, 127, 99}));
    std::array<std::uint8_t, 7> unsigned_bytes{};
    narrow(unsigned_bytes.data(), DType::u8, values.data(), 7);
    EXPECT_EQ(unsigned_bytes, (std::array<std::uint8_t, 7>{2, 0, 201, 255, 0, 0, 255}));
    std::array<std::int32_t, 7> words{};
    narrow(words.data(), DType::int32, values.data(), 7);
    EXPECT_EQ(words, (std::array{2, -4, 201, INT32_MAX, INT32_MIN, 0, INT32_MAX}));
  });
}

}  // namespace
}  // namespace cubesim::testing

#pragma once

#include <bit>
#include <cstdint>

namespace cubesim {

/// The fields of the 64-bit word that tells the fixpipe how to scale a column.
struct QuantWord {
  float scale = 1;        // keeps 10 mantissa bits; the rest are cut off, not rounded
  int offset = 0;         // -256 to 255; for 8-bit output only
  bool is_signed = true;  // int8 output, or else u8
  int pre_shift = 0;      // 0 for none, or 1 to 16; for int32 input, on chips that have it

  constexpr std::uint64_t pack() const {
    const std::uint64_t shift = pre_shift == 0 ? 0 : 0x10 | ((pre_shift - 1) & 0xF);
    return (std::bit_cast<std::uint32_t>(scale) >> 13 << 13) | shift << 32 |
           static_cast<std::uint64_t>(offset & 0x1FF) << 37 |
           static_cast<std::uint64_t>(is_signed) << 46;
  }

  static constexpr QuantWord unpack(std::uint64_t word) {
    const auto field = [word](int low, int bits) {
      return static_cast<int>(word >> low & ((1U << bits) - 1));
    };
    return {.scale = std::bit_cast<float>(static_cast<std::uint32_t>(field(13, 19)) << 13),
            .offset = field(37, 8) - 256 * field(45, 1),
            .is_signed = field(46, 1) != 0,
            .pre_shift = field(36, 1) * (field(32, 4) + 1)};
  }

  /// The chip allows no infinite, NaN or subnormal scale.
  constexpr bool has_legal_scale() const {
    const std::uint32_t magnitude = std::bit_cast<std::uint32_t>(scale) << 1 >> 14;
    return magnitude == 0 || (magnitude >= 0x400 && magnitude < 0x3FC00);
  }
};

}  // namespace cubesim

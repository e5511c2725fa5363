#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "cubesim/sim/support/index.h"

namespace cubesim {

/// `u64` holds quant words; no unit computes in it.
enum class DType : std::uint8_t { u8, int8, int16, int32, fp16, bf16, fp32, u64 };

struct DTypeInfo {
  std::string_view name;
  std::string_view numpy;  // the kind and size in a .npy header
  int log2_bytes;
  bool is_float;
};

inline constexpr std::array<DTypeInfo, 8> kDTypes{{
    {"u8", "u1", 0, false},
    {"int8", "i1", 0, false},
    {"int16", "i2", 1, false},
    {"int32", "i4", 2, false},
    {"fp16", "f2", 1, true},
    {"bf16", "u2", 1, true},
    {"fp32", "f4", 2, true},
    {"u64", "u8", 3, false},
}};

/// A block is the unit of on-core addresses; a fractal is 16 of them.
inline constexpr Index kBlockBytes = 32;
inline constexpr Index kFractalRows = 16;
inline constexpr Index kFractalBytes = kFractalRows * kBlockBytes;

constexpr const DTypeInfo& info(DType dtype) { return kDTypes[static_cast<std::size_t>(dtype)]; }
constexpr std::string_view name(DType dtype) { return info(dtype).name; }
constexpr Index size_of(DType dtype) { return Index{1} << info(dtype).log2_bytes; }
constexpr bool is_float(DType dtype) { return info(dtype).is_float; }

/// C0: the elements in one block.
constexpr Index c0(DType dtype) { return kBlockBytes >> info(dtype).log2_bytes; }
constexpr Index blocks_for(Index elements, DType dtype) {
  return ceil_div(elements * size_of(dtype), kBlockBytes);
}

/// What the cube sums products of `operand` in.
constexpr DType accumulator_for(DType operand) {
  return is_float(operand) ? DType::fp32 : DType::int32;
}

DType parse_dtype(std::string_view text);

}  // namespace cubesim

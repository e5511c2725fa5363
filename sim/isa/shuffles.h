#pragma once

// Vector instructions that only move elements within UB, and take no mask.

#include "cubesim/sim/isa/operand.h"

namespace cubesim {

class Inspector;
struct Ends;

/// vbrcb: each repeat takes 8 dense elements, and fills a block with each.
struct Broadcast {
  static constexpr std::string_view kName = "vbrcb";
  Address dst{};
  Address src{};
  DType dtype = DType::fp32;
  Index repeats = 1;
  Index dst_block_stride = 1;
  Index dst_repeat_stride = 8;
};

/// vtranspose: a dense square of 16 x 16 two-byte elements. It may be in place.
struct Transpose {
  static constexpr std::string_view kName = "vtranspose";
  Address dst{};
  Address src{};
};

/// vnchwconv: transposes 16 source blocks into 16 destination blocks. With 4-byte elements two
/// destination blocks make a row; with 1-byte elements it uses one half of each block.
/// Repeat r moves each list on by r strides, but a lone repeat moves them by one stride.
struct ScatterTranspose {
  static constexpr std::string_view kName = "vnchwconv";
  using Blocks = std::array<std::int16_t, 16>;  // counted from dst, or from src
  Address dst{};
  Address src{};
  DType dtype = DType::fp16;
  bool dst_high_half = false;
  bool src_high_half = false;
  Blocks dst_blocks{};
  Blocks src_blocks{};
  Index repeats = 1;
  Index dst_stride = 0;  // in blocks
  Index src_stride = 0;

  Index step(Index repeat) const { return repeats == 1 ? 1 : repeat; }
};

void inspect(const Broadcast& op, Inspector& rules);
void inspect(const Transpose& op, Inspector& rules);
void inspect(const ScatterTranspose& op, Inspector& rules);

void move(const Broadcast& op, const Ends& ends);
void move(const Transpose& op, const Ends& ends);
void move(const ScatterTranspose& op, const Ends& ends);

}  // namespace cubesim

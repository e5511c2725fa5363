#pragma once

#include "cubesim/sim/isa/operand.h"

namespace cubesim {

class Inspector;
struct Chip;

/// L0C holds fractals of 16 x 16 four-byte sums, ordered like zN.
inline constexpr Index kSumRowBytes = 64;
inline constexpr Index kSumFractalBytes = kFractalRows * kSumRowBytes;

/// What the products are added to.
enum class Start : std::uint8_t { zero, keep, bias };

/// C (m x n, L0C) = A (m x k, L0A) * B (k x n, L0B) + start. There are no strides: each operand is
/// packed for exactly these sizes, and what lies in its padding is ignored.
struct Mmad {
  static constexpr std::string_view kName = "mmad";
  static constexpr Index kMaxExtent = 4095;
  Address c{};
  Address a{};
  Address b{};
  DType dtype = DType::fp16;  // of A and B
  Index m = 0;                // with 1, A is k consecutive elements, not fractals
  Index n = 0;
  Index k = 0;
  Start start = Start::zero;
  Address bias{};  // n values in BT
  UnitFlag unit_flag = UnitFlag::off;
  bool k_padded_to_16 = false;  // kDirectionAlign: how a transposing load leaves fp32 in zZ
  bool disable_gemv = false;    // 950: A is in fractals even when m is 1

  Index row_fractals() const { return ceil_div(m, kFractalRows); }
  Index col_fractals() const { return ceil_div(n, kFractalRows); }
  Index k_blocks() const { return blocks_for(k, dtype); }
  bool is_gemv() const { return m == 1 && !disable_gemv; }
  /// Where a row's C0 elements number `block` lie, in bytes from the operand's start.
  Index a_offset(const Chip& chip, Index row, Index block) const;
  Index b_offset(Index col, Index block) const {
    return block * col_fractals() * kFractalBytes + col * kBlockBytes;
  }
  Index c_offset(Index row, Index col_fractal) const {
    return col_fractal * row_fractals() * kSumFractalBytes + row * kSumRowBytes;
  }
};

void inspect(const Mmad& op, Inspector& rules);

}  // namespace cubesim

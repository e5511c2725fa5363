#pragma once

#include <optional>
#include <string>

#include "cubesim/sim/isa/mmad.h"

namespace cubesim {

enum class Quant : std::uint8_t {
  none,
  scalar,  // one quant word for the tile
  vector,  // one for each column, from FB
};

/// Reads sums from L0C, converts them (ReLU, scale, round, offset, saturate) and writes them to GM,
/// to L1, or on the 950 to the UB of the block's vector cores.
struct Fixpipe {
  static constexpr std::string_view kName = "fixpipe";
  static constexpr Index kMaxCols = 4095;
  enum class Form : std::uint8_t {
    nz,        // groups of 16 columns; 8-bit output merges them into groups of 32
    nz_split,  // groups of 8 columns: fp32 to GM, without the unit flag
    nd,        // row-major
    dn,        // column-major (950)
  };
  /// Gives each vector core half of the rows, or of the columns, both at the same address.
  enum class Split : std::uint8_t { none, m, n };
  Address dst{};
  Address src{};
  DType to = DType::fp32;
  DType from = DType::fp32;
  Form form = Form::nd;
  Index rows = 0;
  Index cols = 0;
  Index src_stride = 0;  // rows between groups of 16 columns: mmad's m, rounded up to 16
  Index dst_stride = 0;  // in elements; for NZ in blocks, unless the chip counts elements there too
  bool relu = false;
  std::optional<float> clip{};  // an upper bound on the result
  Quant quant = Quant::none;
  UnitFlag unit_flag = UnitFlag::off;
  Split split = Split::none;
  std::int8_t sub_block = 0;  // whose UB, without a split
  std::uint64_t quant_word = 0;
  Address quant_words{};
  Index matrices = 1;          // ND and DN only
  Index src_matrix_pitch = 0;  // in the chip's `src_matrix_unit_bytes`
  Index dst_matrix_pitch = 0;  // in elements
  Index src_row_step = 1;      // DN only

  Index groups() const { return ceil_div(cols, kFractalRows); }
  /// The part of a split that goes to one vector core.
  Fixpipe half(int vector_core) const;
  /// Where 16 sums lie, in bytes from the start of L0C.
  Index src_offset(const Chip& chip, Index matrix, Index row, Index group) const;
};

/// Why the chip cannot make this conversion, or nothing if it can.
std::optional<std::string> conversion_problem(const Chip& chip, DType from, DType to, bool scaled);

void inspect(const Fixpipe& op, Inspector& rules);

/// Puts one converted matrix in its place. `converted` is [group][row][16], and `memory` is the
/// start of the destination's buffer or tensor.
void arrange(const Fixpipe& op, const Chip& chip, Index matrix, std::byte* memory,
             const std::byte* converted);

}  // namespace cubesim

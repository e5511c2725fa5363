#pragma once

// Copies between GM and the buffers. A gap runs from the end of one burst to the start of the
// next; a stride or pitch runs from start to start. A count or length of 0 does nothing.

#include <optional>

#include "cubesim/sim/isa/operand.h"

namespace cubesim {

class Inspector;
struct Ends;

/// DataCopy: bursts of whole 32 B blocks. GM to L1 or UB, and back; UB to UB; and on the 950 UB to
/// the L1 of the block's cube core.
struct BlockCopy {
  static constexpr std::string_view kName = "copy";
  static constexpr Index kMaxBursts = 4095;
  static constexpr Index kMaxBlocks = 65535;
  Address dst{};
  Address src{};
  Index blocks = 0;  // in each burst
  Index bursts = 1;
  Index dst_gap = 0;  // in blocks
  Index src_gap = 0;
};

/// DataCopyPad: bursts of any length between GM and UB. In UB each burst starts a new block.
struct PaddedCopy {
  static constexpr std::string_view kName = "padded_copy";
  static constexpr Index kMaxGap = 0xFFFF'FFFF;
  Address dst{};
  Address src{};
  DType dtype = DType::u8;
  Index bytes = 0;  // in each burst
  Index bursts = 1;
  Index dst_gap = 0;  // in bytes in GM, in blocks in UB
  Index src_gap = 0;
  Index left_pad = 0;  // in elements; into UB only
  Index right_pad = 0;
  std::optional<std::uint32_t> pad_value{};  // its bits; without it, the burst's first element
};

/// A row-major matrix in GM to fractals in L1. Element (r, c) goes to block
/// `c / C0 * dst_c0_stride + r * dst_row_stride`; the rest of a row's last block is zeroed.
struct NdToNz {
  static constexpr std::string_view kName = "nd_to_nz";
  static constexpr Index kMaxRows = 16384;
  static constexpr Index kMaxElements = 65535;
  Address dst{};
  Address src{};
  DType dtype = DType::fp16;
  Index rows = 0;
  Index cols = 0;
  Index src_pitch = 0;      // in elements
  Index dst_c0_stride = 0;  // in blocks
  Index dst_row_stride = 1;
  Index matrices = 1;
  Index src_matrix_pitch = 0;  // in elements
  Index dst_matrix_pitch = 0;
};

/// Repeats a 32-bit pattern. Units are blocks in L1, and fractals in L0A and L0B.
struct Fill {
  static constexpr std::string_view kName = "fill";
  static constexpr Index kMaxUnits = 32767;
  Address dst{};
  Index units = 0;  // in each repeat
  Index repeats = 1;
  Index gap = 0;
  std::uint32_t pattern = 0;
};

/// L1 to BT, widening 16-bit floats to fp32. The length and the destination gap count the chip's
/// `bias_unit_bytes` in BT; the source gap counts blocks.
struct LoadBias {
  static constexpr std::string_view kName = "load_bias";
  Address dst{};
  Address src{};
  DType dtype = DType::fp32;  // of the source
  Index length = 0;
  Index bursts = 1;
  Index dst_gap = 0;
  Index src_gap = 0;
};

/// L1 to FB. The length and the destination gap count the chip's `quant_unit_bytes`; the source
/// gap counts blocks.
struct LoadQuant {
  static constexpr std::string_view kName = "load_quant";
  Address dst{};
  Address src{};
  Index length = 0;
  Index bursts = 1;
  Index dst_gap = 0;
  Index src_gap = 0;
};

void inspect(const BlockCopy& op, Inspector& rules);
void inspect(const PaddedCopy& op, Inspector& rules);
void inspect(const NdToNz& op, Inspector& rules);
void inspect(const Fill& op, Inspector& rules);
void inspect(const LoadBias& op, Inspector& rules);
void inspect(const LoadQuant& op, Inspector& rules);

void move(const BlockCopy& op, const Ends& ends);
void move(const PaddedCopy& op, const Ends& ends);
void move(const NdToNz& op, const Ends& ends);
void move(const Fill& op, const Ends& ends);
void move(const LoadBias& op, const Ends& ends);
void move(const LoadQuant& op, const Ends& ends);

}  // namespace cubesim

#pragma once

#include "cubesim/sim/data/copy.h"
#include "cubesim/sim/isa/inspector.h"

namespace cubesim {

/// A matrix in L0A or L0B, as fractals of 16 x C0 with any spacing.
struct FractalGrid {
  /// States that `shape` fractals at `address` are written.
  void declare(Inspector& rules, const Address& address, Shape shape) const {
    if (row_step == 1) {
      rules.writes(address, shape.rows * kFractalBytes, shape.cols, col_step * kFractalBytes);
    } else {
      rules.writes(address, shape.cols * kFractalBytes, shape.rows, row_step * kFractalBytes);
    }
  }

  /// Writes blocks, `pitch` bytes apart, as the rows `rows` of fractal column `group`.
  void put(std::byte* matrix, Span rows, Index group, const std::byte* src, Index pitch) const {
    for (Index row = rows.begin, count = 0; row < rows.end(); row += count) {
      count = std::min(kFractalRows - row % kFractalRows, rows.end() - row);
      copy_rows(block(matrix, row, group), kBlockBytes, src + (row - rows.begin) * pitch, pitch,
                count, kBlockBytes);
    }
  }

  /// The same blocks, written where the transposed matrix has them.
  void put_turned(std::byte* matrix, Span rows, Index group, const std::byte* src, Index pitch,
                  DType dtype) const {
    const Index size = size_of(dtype);
    const Index width = c0(dtype);
    for (Index row = rows.begin, count = 0; row < rows.end(); row += count) {
      const Index inside = row & (width - 1);
      count = std::min(width - inside, rows.end() - row);
      for (const Span cols : Cuts(width, kFractalRows)) {
        transpose(
            block(matrix, group * width + cols.begin, row * size / kBlockBytes) + inside * size,
            kBlockBytes, src + (row - rows.begin) * pitch + cols.begin * size, pitch,
            {count, cols.size}, size);
      }
    }
  }

  std::byte* block(std::byte* matrix, Index row, Index group) const {
    return matrix + (row / kFractalRows * row_step + group * col_step) * kFractalBytes +
           row % kFractalRows * kBlockBytes;
  }

  Index row_step;  // in fractals, to the one below
  Index col_step;  // to the one on the right
};

/// Requires a copy from L1, or from GM where `from_gm`, to L0A or L0B.
template <class Op>
void check_load_operands(const Op& op, const Inspector& rules, bool from_gm = false) {
  rules.operand("dst", op.dst, op.dst.space == L0B ? L0B : L0A);
  rules.operand("src", op.src, from_gm ? GM : L1);
  rules.path(op.src.space, op.dst.space);
  if (size_of(op.dtype) > 4) illegal("it cannot load {}", name(op.dtype));
}

}  // namespace cubesim

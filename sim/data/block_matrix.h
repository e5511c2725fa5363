#pragma once

#include <cstdint>
#include <span>

#include "cubesim/sim/data/tensor.h"

namespace cubesim {

/// Which elements of a whole matrix are zeroed. The diagonal always stays.
enum class Triangle : std::uint8_t { none, zero_upper, zero_lower };

constexpr bool zeroes(Triangle triangle, Index row, Index col) {
  return triangle == Triangle::zero_upper ? col > row
                                          : triangle == Triangle::zero_lower && col < row;
}
/// Of a rectangle: it is enough to look at the two corners off the diagonal.
constexpr bool zeroes_any(Triangle triangle, Span rows, Span cols) {
  return zeroes(triangle, rows.begin, cols.end() - 1) ||
         zeroes(triangle, rows.end() - 1, cols.begin);
}
constexpr bool zeroes_all(Triangle triangle, Span rows, Span cols) {
  return zeroes(triangle, rows.begin, cols.end() - 1) &&
         zeroes(triangle, rows.end() - 1, cols.begin);
}

/// The present blocks of a matrix, block row by block row.
struct BlockCsr {
  std::vector<Index> index_ptr;  // for each block row, and one past the last: the blocks above it
  std::vector<Index> indices;    // each block's first column, in elements
  std::vector<Index> ids;        // where each block is stored
};

/// Which blocks of a matrix exist, and where they are stored. It holds no values.
///
/// Present blocks have the ids 0 to nnz() - 1, in row-major order of the stored matrix.
class BlockMatrix {
 public:
  static constexpr Index kAbsent = -1;
  static constexpr Index kMaxBlocks = Index{1} << 26;

  /// Blocks down and across. Refuses sizes below 1, and a block that does not divide.
  static Shape grid_of(Shape shape, Shape block);
  /// Every block is present, and the values are an ordinary matrix.
  static BlockMatrix dense(Shape shape, Shape block);
  /// `mask` has a byte for each block, row-major; any but 0 means present. The values are the
  /// present blocks, one after another.
  static BlockMatrix sparse(Shape shape, Shape block, std::span<const std::uint8_t> mask);

  /// A view of the same storage, whose blocks must each be transposed by their reader.
  BlockMatrix transposed() const;
  bool is_dense() const { return is_dense_; }

  /// These are of the view.
  Shape shape() const { return viewed(shape_); }
  Shape block() const { return viewed(block_); }
  Shape grid() const { return viewed(grid_); }
  Index id(Index block_row, Index block_col) const;
  /// The id of each block, or kAbsent, row-major.
  std::vector<Index> id_matrix() const;
  BlockCsr view_csr() const { return csr_of(is_transposed_); }

  /// These are of the stored matrix, whatever the view.
  Index nnz() const { return nnz_; }
  const std::vector<std::uint8_t>& mask() const { return mask_; }
  BlockCsr csr() const { return csr_of(false); }

  /// Refuses a present block of the view that lies wholly inside the zeroed triangle.
  void check(Triangle triangle) const;
  /// The view as a row-major matrix. Sparse values are [nnz, rows * cols] or [nnz, rows, cols] of
  /// the stored block.
  Tensor to_dense(const Tensor& values) const;

 private:
  BlockMatrix(Shape shape, Shape block, std::vector<std::uint8_t> mask, bool is_dense);
  Shape viewed(Shape stored) const { return is_transposed_ ? stored.transposed() : stored; }
  BlockCsr csr_of(bool by_columns) const;
  void check_values(const Extents& shape) const;

  Shape shape_;
  Shape block_;
  Shape grid_;
  std::vector<std::uint8_t> mask_;
  std::vector<std::int32_t> ids_;
  Index nnz_ = 0;
  bool is_dense_;
  bool is_transposed_ = false;
};

}  // namespace cubesim

#include "cubesim/sim/data/block_matrix.h"

#include "cubesim/sim/data/copy.h"
#include "cubesim/sim/support/error.h"

namespace cubesim {
namespace {

Index blocks_along(std::string_view axis, Index extent, Index block) {
  if (extent < 1) refuse("a block matrix has {} {}, but needs at least 1", extent, axis);
  if (block < 1) refuse("a block has {} {}, but needs at least 1", block, axis);
  if (extent % block != 0)
    refuse("a block's {} {} do not divide the matrix's {}", block, axis, extent);
  return extent / block;
}

}  // namespace

Shape BlockMatrix::grid_of(Shape shape, Shape block) {
  const Shape grid{blocks_along("rows", shape.rows, block.rows),
                   blocks_along("columns", shape.cols, block.cols)};
  if (grid.rows > kMaxBlocks / grid.cols)
    refuse("a grid of {} x {} has more than {} blocks", grid.rows, grid.cols, kMaxBlocks);
  return grid;
}

BlockMatrix BlockMatrix::dense(Shape shape, Shape block) {
  const Shape grid = grid_of(shape, block);
  return {shape, block, std::vector<std::uint8_t>(grid.rows * grid.cols, 1), true};
}

BlockMatrix BlockMatrix::sparse(Shape shape, Shape block, std::span<const std::uint8_t> mask) {
  return {shape, block, {mask.begin(), mask.end()}, false};
}

BlockMatrix::BlockMatrix(Shape shape, Shape block, std::vector<std::uint8_t> mask, bool is_dense)
    : shape_(shape),
      block_(block),
      grid_(grid_of(shape, block)),
      mask_(std::move(mask)),
      is_dense_(is_dense) {
  if (std::ssize(mask_) != grid_.rows * grid_.cols) {
    refuse("the mask has {} entries, but a grid of {} x {} blocks needs {}", mask_.size(),
           grid_.rows, grid_.cols, grid_.rows * grid_.cols);
  }
  ids_.reserve(mask_.size());
  for (const std::uint8_t entry : mask_)
    ids_.push_back(static_cast<std::int32_t>(entry != 0 ? nnz_++ : kAbsent));
}

BlockMatrix BlockMatrix::transposed() const {
  BlockMatrix view = *this;
  view.is_transposed_ = !is_transposed_;
  return view;
}

Index BlockMatrix::id(Index block_row, Index block_col) const {
  const Shape stored = viewed({block_row, block_col});
  return ids_[stored.rows * grid_.cols + stored.cols];
}

std::vector<Index> BlockMatrix::id_matrix() const {
  std::vector<Index> ids(ids_.size());
  for (Index i = 0; i < std::ssize(ids); ++i) ids[i] = id(i / grid().cols, i % grid().cols);
  return ids;
}

BlockCsr BlockMatrix::csr_of(bool by_columns) const {
  const Shape grid = by_columns ? grid_.transposed() : grid_;
  const Index width = by_columns ? block_.rows : block_.cols;
  BlockCsr csr{{0}, {}, {}};
  for (Index row = 0; row < grid.rows; ++row) {
    for (Index col = 0; col < grid.cols; ++col) {
      const Index id = ids_[by_columns ? col * grid_.cols + row : row * grid_.cols + col];
      if (id == kAbsent) continue;
      csr.indices.push_back(col * width);
      csr.ids.push_back(id);
    }
    csr.index_ptr.push_back(std::ssize(csr.ids));
  }
  return csr;
}

void BlockMatrix::check(Triangle triangle) const {
  const Cuts down(shape().rows, block().rows);
  const Cuts across(shape().cols, block().cols);
  for (Index row = 0; row < down.size(); ++row) {
    for (Index col = 0; col < across.size(); ++col) {
      if (id(row, col) == kAbsent || !zeroes_all(triangle, down[row], across[col])) continue;
      refuse("the mask has block ({}, {}), which lies wholly in the zeroed {} triangle", row, col,
             triangle == Triangle::zero_upper ? "upper" : "lower");
    }
  }
}

void BlockMatrix::check_values(const Extents& shape) const {
  const Extents needed =
      is_dense_ ? Extents{shape_.rows, shape_.cols} : Extents{nnz_, block_.rows, block_.cols};
  if (shape == needed || (!is_dense_ && shape == Extents{nnz_, block_.rows * block_.cols})) return;
  refuse("the values have the shape {}, but {} blocks of {} x {} need {}", to_string(shape), nnz_,
         block_.rows, block_.cols, to_string(needed));
}

Tensor BlockMatrix::to_dense(const Tensor& values) const {
  check_values(values.spec().shape);
  const DType dtype = values.spec().dtype();
  Tensor dense({{dtype}, {shape().rows, shape().cols}});
  const Index size = size_of(dtype);
  const Index area = block_.rows * block_.cols;
  const Index rows_each = area / values.cols();
  std::vector<std::byte> stored(area * size);
  std::vector<std::byte> turned(stored.size());
  for (Index i = 0; i < std::ssize(ids_); ++i) {
    if (ids_[i] == kAbsent) continue;
    const Span rows{i / grid_.cols * block_.rows, block_.rows};
    const Span cols{i % grid_.cols * block_.cols, block_.cols};
    values.read(is_dense_ ? rows : Span{ids_[i] * rows_each, rows_each},
                is_dense_ ? cols : Span{0, values.cols()}, stored.data());
    if (is_transposed_) {
      transpose(turned.data(), rows.size * size, stored.data(), cols.size * size, block_, size);
      dense.write(cols, rows, turned.data());
    } else {
      dense.write(rows, cols, stored.data());
    }
  }
  return dense;
}

}  // namespace cubesim

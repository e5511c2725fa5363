#pragma once

#include "cubesim/sim/data/layout.h"
#include "cubesim/sim/isa/operand.h"

namespace cubesim {

/// A view of a matrix in GM: a whole tensor, one matrix of its batch, or a block of that.
class Global {
 public:
  Global() = default;
  Global(int region, const Format& format, Shape shape)
      : base_{GM, 0, region},
        dtype_(format.dtype),
        layout_(format, shape),
        rows_{0, shape.rows},
        cols_{0, shape.cols} {}

  DType dtype() const { return dtype_; }
  Shape shape() const { return {rows_.size, cols_.size}; }
  int region() const { return base_.region; }
  /// The layout of the whole matrix, and where this view lies in it.
  const Layout& layout() const { return layout_; }
  Span rows() const { return rows_; }
  Span cols() const { return cols_; }

  /// Matrix `index` of the batch.
  Global matrix(Index index) const {
    Global view = *this;
    view.base_.offset += index * layout_.elements() * size_of(dtype_);
    return view;
  }
  /// A part of this view. A part that lies outside it is refused where it is used.
  Global block(Span rows, Span cols) const {
    Global view = *this;
    view.rows_ = {rows_.begin + rows.begin, rows.size};
    view.cols_ = {cols_.begin + cols.begin, cols.size};
    return view;
  }
  Global block(Span cols) const { return block({0, rows_.size}, cols); }
  /// The same view, with the hint that L2 should neither serve nor keep it.
  Global bypassing_l2() const {
    Global view = *this;
    view.base_.bypass_l2 = true;
    return view;
  }
  Global transposed() const {
    Global view = *this;
    view.layout_ = layout_.transposed();
    std::swap(view.rows_, view.cols_);
    return view;
  }

  /// The address of an element of this view, for use in instructions.
  Address address(Index row = 0, Index col = 0) const {
    return base_ + layout_.offset(rows_.begin + row, cols_.begin + col) * size_of(dtype_);
  }

 private:
  Address base_{};
  DType dtype_ = DType::u8;
  Layout layout_{{}, {1, 1}};
  Span rows_;
  Span cols_;
};

}  // namespace cubesim

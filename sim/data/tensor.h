#pragma once

#include <string>
#include <vector>

#include "cubesim/sim/data/layout.h"
#include "cubesim/sim/support/pages.h"

namespace cubesim {

using Extents = std::vector<Index>;

/// "[2, 3]".
std::string to_string(const Extents& extents);

/// A batch of matrices: the layout applies to the last two axes. A vector is one row.
struct TensorSpec {
  Format format;
  Extents shape;

  DType dtype() const { return format.dtype; }
  Shape matrix() const;
  Index batch() const;
  Layout layout() const { return {format, matrix()}; }
  /// The stored size. Refuses a size past 1 PiB, and an empty axis, except as in [0, rows, cols].
  Index bytes() const;
  /// "[1, 5, 7]", for a row that counts through the whole batch.
  std::string index_of(Index row, Index col) const;
};

/// A logical array in host memory, with any strides.
struct ArrayView {
  /// A dense array in C order, or in Fortran order.
  ArrayView(const void* data, DType dtype, Extents shape, bool fortran_order = false);
  /// Refuses an array of another dtype or shape.
  void check(const TensorSpec& spec) const;

  const std::byte* data;
  DType dtype;
  Extents shape;
  Extents strides;  // in bytes
};

/// Bytes as they lie in GM. Padding is zero.
///
/// Elements are addressed as a matrix of batch * rows rows: row i of matrix b is b * rows + i.
class Tensor {
 public:
  explicit Tensor(TensorSpec spec);

  const TensorSpec& spec() const { return spec_; }
  const Layout& layout() const { return layout_; }
  Index bytes() const { return bytes_; }
  Index rows() const { return batch_ * layout_.rows.extent; }
  Index cols() const { return layout_.cols.extent; }
  std::byte* data() { return memory_.data(); }
  const std::byte* data() const { return memory_.data(); }

  /// Lays out an array of the same dtype and shape.
  void assign(const ArrayView& array);
  /// Sets every element, from values in row-major order.
  void assign(const std::vector<float>& values);
  /// Every element, in row-major order.
  std::vector<float> values() const;
  /// One element. It is exact for every dtype that holds numbers.
  double at(Index row, Index col) const;
  const std::byte* address(Index row, Index col) const;

  /// Copy a block to and from dense row-major memory, in the tensor's dtype.
  void read(Span rows, Span cols, void* dst) const;
  void write(Span rows, Span cols, const void* src);
  /// Reads a block as row-major doubles.
  void read_values(Span rows, Span cols, double* dst) const;

  /// Sets each element to a NaN, or to -1 in an integer type.
  void poison();

 private:
  template <class Visit>
  void for_each_rectangle(Span rows, Span cols, Visit visit) const;
  void write(Span rows, Span cols, const std::byte* src, Shape src_strides);
  Shape strides() const;

  TensorSpec spec_;
  Index bytes_;
  Index batch_;
  Layout layout_;
  Pages memory_;
};

}  // namespace cubesim

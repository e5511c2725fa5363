#pragma once

#include "cubesim/sim/api/kernel.h"
#include "cubesim/sim/data/block_matrix.h"

namespace cubesim::sparse {

/// A rectangle of a tensor as row-major doubles, or its transpose.
std::vector<double> values_of(const Tensor& tensor, Span rows, Span cols, bool transposed = false);

/// A sum of products in doubles, by the host's BLAS, with a bound on the error that fp32 sums add.
class ReferenceSum {
 public:
  /// The kernel multiplies `dtype`, at most `step` of k at a time.
  ReferenceSum(Shape shape, DType dtype, Index step);

  void add(std::vector<double> a, std::vector<double> b);
  /// For a sum that starts at (`row`, `col`) of the whole matrix.
  void zero(Triangle triangle, Index row, Index col);
  /// Expects it in `output`, from (`row`, `col`).
  void expect(Verifier& verifier, const Global& output, Index row, Index col) const;

 private:
  Shape shape_;
  bool is_exact_;
  Index step_;
  Index roundings_;  // that any one product goes through
  std::vector<double> sums_;
  std::vector<double> magnitudes_;
};

}  // namespace cubesim::sparse

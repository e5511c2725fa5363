#include "cubesim/kernels/sparse/product_reference.h"

#include <cmath>

namespace cubesim::sparse {
namespace {

// The cube adds up this many products before it adds them to the accumulator.
constexpr Index kGroup = 16;

}  // namespace

std::vector<double> values_of(const Tensor& tensor, Span rows, Span cols, bool transposed) {
  std::vector<double> values(rows.size * cols.size);
  tensor.read_values(rows, cols, values.data());
  if (!transposed) return values;
  std::vector<double> turned(values.size());
  for (Index i = 0; i < rows.size; ++i) {
    for (Index j = 0; j < cols.size; ++j) turned[j * rows.size + i] = values[i * cols.size + j];
  }
  return turned;
}

ReferenceSum::ReferenceSum(Shape shape, DType dtype, Index step)
    : shape_(shape),
      is_exact_(!is_float(dtype)),
      step_(step),
      roundings_(kGroup + 1),
      sums_(shape.rows * shape.cols),
      magnitudes_(sums_.size()) {}

void ReferenceSum::add(std::vector<double> a, std::vector<double> b) {
  const Index depth = std::ssize(a) / shape_.rows;
  host_gemm(sums_.data(), a.data(), b.data(), shape_.rows, shape_.cols, depth);
  if (is_exact_) return;
  for (double& value : a) value = std::abs(value);
  for (double& value : b) value = std::abs(value);
  host_gemm(magnitudes_.data(), a.data(), b.data(), shape_.rows, shape_.cols, depth);
  roundings_ += depth / kGroup + ceil_div(depth, step_);
}

void ReferenceSum::zero(Triangle triangle, Index row, Index col) {
  for (Index i = 0; i < std::ssize(sums_); ++i) {
    if (zeroes(triangle, row + i / shape_.cols, col + i % shape_.cols))
      sums_[i] = magnitudes_[i] = 0;
  }
}

void ReferenceSum::expect(Verifier& verifier, const Global& output, Index row, Index col) const {
  std::vector<double> low = sums_;
  std::vector<double> high = sums_;
  for (std::size_t i = 0; i < sums_.size(); ++i) {
    if (is_exact_) low[i] = high[i] = std::clamp<double>(sums_[i], INT32_MIN, INT32_MAX);
    if (magnitudes_[i] == 0 || !std::isfinite(sums_[i])) continue;
    const double error =
        static_cast<double>(roundings_) * (0x1p-24 * magnitudes_[i] + kGroup * 0x1p-149);
    low[i] -= error;
    high[i] += error;
  }
  verifier.expect_between(output, {row, shape_.rows}, {col, shape_.cols}, low.data(), high.data());
}

}  // namespace cubesim::sparse

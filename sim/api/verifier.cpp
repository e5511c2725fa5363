#include "cubesim/sim/api/verifier.h"

#include <cmath>
#include <limits>

#include "cubesim/sim/support/error.h"

namespace cubesim {
namespace {

// How far storing a value in a dtype can move it.
struct Rounding {
  double relative = 0;
  double absolute = 0;
  double largest = std::numeric_limits<double>::infinity();
};

Rounding rounding_of(DType dtype) {
  switch (dtype) {
    case DType::fp16: return {0x1p-11, 0x1p-25, 65504};
    case DType::bf16: return {0x1p-8, 0x1p-134, 0x1.fep127};
    case DType::fp32: return {0x1p-24, 0x1p-150, std::numeric_limits<float>::max()};
    default: return {};
  }
}

}  // namespace

void Verifier::expect(const Global& output, const std::function<double(Index, Index)>& reference,
                      Tolerance tolerance) {
  const Tensor& tensor = (*this)[output];
  std::vector<double> low(tensor.cols());
  std::vector<double> high(tensor.cols());
  for (Index row = 0; row < tensor.rows(); ++row) {
    for (Index col = 0; col < tensor.cols(); ++col) {
      const double value = reference(row, col);
      const double slack =
          std::isinf(value) ? 0 : tolerance.absolute + tolerance.relative * std::abs(value);
      low[col] = value - slack;
      high[col] = value + slack;
    }
    expect_between(output, {row, 1}, {0, tensor.cols()}, low.data(), high.data());
  }
}

void Verifier::expect_between(const Global& output, Span rows, Span cols, const double* low,
                              const double* high) {
  constexpr Index kExamples = 3;
  const Tensor& tensor = (*this)[output];
  const Index count = rows.size * cols.size;
  values_.resize(count);
  tensor.read_values(rows, cols, values_.data());
  const Rounding rounding = rounding_of(tensor.spec().dtype());
  const double overflowed =
      overflow_ == Overflow::ieee ? std::numeric_limits<double>::infinity() : rounding.largest;
  for (Index i = 0; i < count; ++i) {
    const double value = values_[i];
    const double slack = std::abs(value) * rounding.relative + rounding.absolute;
    if (std::isfinite(value) && value + slack >= low[i] && value - slack <= high[i]) continue;
    if ((value == overflowed && high[i] > rounding.largest) ||
        (value == -overflowed && low[i] < -rounding.largest))
      continue;
    if (++mismatches_ > kExamples) continue;
    examples_ +=
        fmt::format("; {}{} is {:.9g}, expected {:.9g}", operands_[output.region() - 1].name,
                    tensor.spec().index_of(rows.begin + i / cols.size, cols.begin + i % cols.size),
                    value, (low[i] + high[i]) / 2);
  }
  compared_ += count;
}

void Verifier::expect_same(const Global& output, const Tensor& source, bool transposed) {
  constexpr Index kSide = 128;
  std::vector<double> block(kSide * kSide);
  std::vector<double> turned(block.size());
  const Index height = std::min(source.rows(), kSide * kSide / std::min(source.cols(), kSide));
  for (const Span rows : Cuts(source.rows(), height)) {
    for (const Span cols : Cuts(source.cols(), kSide * kSide / height)) {
      source.read_values(rows, cols, block.data());
      for (Index i = 0; transposed && i < rows.size; ++i) {
        for (Index j = 0; j < cols.size; ++j) turned[j * rows.size + i] = block[i * cols.size + j];
      }
      const double* expected = transposed ? turned.data() : block.data();
      expect_between(output, transposed ? cols : rows, transposed ? rows : cols, expected,
                     expected);
    }
  }
}

std::optional<std::string> Verifier::failure() const {
  if (mismatches_ == 0) return std::nullopt;
  return fmt::format("{} of {} elements differ from the reference{}", mismatches_, compared_,
                     examples_);
}

}  // namespace cubesim

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cubesim/sim/api/global.h"
#include "cubesim/sim/data/tensor.h"

namespace cubesim {

/// The error that a kernel's arithmetic may add. Rounding to the output's dtype is always allowed.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// Compares a kernel's outputs with its reference. A NaN never passes.
///
/// Rows count through the whole batch, as in Tensor.
class Verifier {
 public:
  struct Operand {
    std::string name;
    const Tensor* tensor;
  };
  Verifier(std::vector<Operand> operands, Overflow overflow)
      : operands_(std::move(operands)), overflow_(overflow) {}

  /// The host's copy of an input or output.
  const Tensor& operator[](const Global& tensor) const {
    return *operands_.at(tensor.region() - 1).tensor;
  }

  /// Expects each element to be `reference(row, col)`.
  void expect(const Global& output, const std::function<double(Index, Index)>& reference,
              Tolerance tolerance = {});
  /// Expects each element of a block to lie between two bounds, which are in row-major order.
  void expect_between(const Global& output, Span rows, Span cols, const double* low,
                      const double* high);

  /// Expects the elements of `source`, or of its transpose, exactly.
  void expect_same(const Global& output, const Tensor& source, bool transposed);

  Index compared() const { return compared_; }
  /// How many elements differ, and the first few; nothing if all passed.
  std::optional<std::string> failure() const;

 private:
  std::vector<Operand> operands_;
  Overflow overflow_;
  Index compared_ = 0;
  Index mismatches_ = 0;
  std::string examples_;
  std::vector<double> values_;
};

}  // namespace cubesim

#pragma once

// GELU in its tanh form, for the vector unit and for the references.

#include <cmath>
#include <numbers>

#include "cubesim/sim/api/vector_ops.h"

namespace cubesim {

inline constexpr double kGeluCubic = 0.044715;
/// The most that gelu() is off by, as a share of |x|.
inline constexpr double kGeluError = 0x1p-21;

/// y = x / (1 + exp(-2 sqrt(2 / pi) (x + 0.044715 x^3))), on two different tiles of fp32.
inline void gelu(TileView<UB>& y, const TileView<UB>& x) {
  constexpr double kSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  vec::mul(y, x, x);
  vec::mul(y, y, x);
  vec::mul(y, y, kGeluCubic);
  vec::add(y, y, x);
  vec::mul(y, y, -kSlope);
  vec::exp(y, y);
  vec::add(y, y, 1);
  vec::div(y, x, y);
}

inline double exact_gelu(double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + kGeluCubic * x * x * x)));
}

}  // namespace cubesim

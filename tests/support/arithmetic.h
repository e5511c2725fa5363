#pragma once

// What the tests of SIMD code share: slow 16-bit floats made from their definition, and a way to
// visit every target.

#include <gtest/gtest.h>

#include <cmath>

#include "cubesim/sim/data/convert.h"
#include "cubesim/sim/support/simd.h"

namespace cubesim::testing {

class Float16 {
 public:
  explicit Float16(DType dtype) : mantissa_bits_(dtype == DType::fp16 ? 10 : 7) {}

  int infinity() const { return 0x7FFF >> mantissa_bits_ << mantissa_bits_; }
  /// Of a pattern without its sign. Infinity reads as the power of two that it stands in for.
  double magnitude(int bits) const {
    const int exponent = bits >> mantissa_bits_;
    const int fraction = bits % (1 << mantissa_bits_) + (exponent > 0 ? 1 << mantissa_bits_ : 0);
    return std::ldexp(fraction,
                      std::max(exponent, 1) - (0x3FFF >> mantissa_bits_) - mantissa_bits_);
  }

  float decode(int bits) const {
    const int rest = bits & 0x7FFF;
    const double value = rest > infinity() ? NAN : rest == infinity() ? INFINITY : magnitude(rest);
    return static_cast<float>(bits == rest ? value : -value);
  }

  /// The nearest pattern to a number, and the even one of two.
  std::uint16_t encode(double value, Overflow overflow = Overflow::ieee) const {
    const int top = infinity() - (overflow == Overflow::saturate ? 1 : 0);
    int bits = 0;
    for (int step = 0x4000; step > 0; step /= 2) {
      if (bits + step <= top && magnitude(bits + step) <= std::abs(value)) bits += step;
    }
    const double middle = (magnitude(bits) + magnitude(bits + 1)) / 2;
    if (bits < top && std::abs(value) >= middle) bits += std::abs(value) > middle ? 1 : bits % 2;
    return static_cast<std::uint16_t>(bits + (std::signbit(value) ? 0x8000 : 0));
  }

 private:
  int mantissa_bits_;
};

template <class Test>
void on_every_simd_target(Test test) {
  const SimdTarget best = simd_target;
  for (const SimdTarget target : supported_simd_targets()) {
    SCOPED_TRACE(name(target));
    simd_target = target;
    test();
  }
  simd_target = best;
}

}  // namespace cubesim::testing

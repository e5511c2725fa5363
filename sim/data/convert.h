#pragma once

#include "cubesim/sim/data/dtype.h"

namespace cubesim {

/// What becomes of values that a float type cannot hold (the chip's CTRL[48] bit).
enum class Overflow : std::uint8_t {
  ieee,      // overflow gives infinity; NaN stays NaN
  saturate,  // overflow and infinity give the largest finite value; NaN gives 0
};

/// Converts `count` values to fp32. Only int32 can round, and does so to nearest even.
void widen(float* dst, const void* src, DType from, Index count);

/// Converts `count` fp32 values, rounding to nearest even. Integers always saturate, with 0 for
/// NaN. Every NaN comes out as one quiet NaN, so that no result depends on the host.
void narrow(void* dst, DType to, const float* src, Index count, Overflow overflow = Overflow::ieee);

/// One number as an element of `dtype`, and back. Unlike widen() and narrow(), they keep every
/// int32. A u64 is exact only up to 2^53.
std::uint64_t bits_of(DType dtype, double value);
double value_of(DType dtype, const void* element);

/// `value` as it reads after being stored as `dtype`.
float round_to(DType dtype, float value, Overflow overflow = Overflow::ieee);

}  // namespace cubesim

#pragma once

#include "cubesim/sim/data/dtype.h"

namespace cubesim::model {

/// sums[rows][16] += a * b, for operands of `dtype` that have been widened: `a` is
/// [depth / C0][rows][C0] and `b` is [depth][16]. `depth` is a multiple of 16 and of C0. The sums
/// are fp32, or int32 for int8. Every SIMD target gives the same bits.
void multiply_add(void* sums, const float* a, const float* b, Index rows, Index depth, DType dtype);

}  // namespace cubesim::model

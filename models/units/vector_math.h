#pragma once

// The vector unit's arithmetic, on dense lanes. Counts are multiples of 64, and every SIMD target
// gives the same bits.

#include "cubesim/sim/isa/vector.h"

namespace cubesim::model {

template <class T>
struct LaneOperands {
  const T* a;
  const T* b;
  const T* old;  // the destination, for the multiply-adds
  T scalar;
};

/// Results are correctly rounded. When they are `to_be_narrowed` to 16 bits, those that fp32 cannot
/// round twice are rounded to odd.
void compute(VOp op, float* out, const LaneOperands<float>& in, Index count, bool to_be_narrowed);
/// On integers of `bits` bits, sign-extended. Results wrap.
void compute(VOp op, std::int32_t* out, const LaneOperands<std::int32_t>& in, Index count,
             int bits);

/// Rounds values so that narrow() stores them as `to` exactly; to fp32, that is to whole numbers.
void round_for(DType to, Rounding rounding, float* values, Index count);

/// One level of a reduction tree: out[i] = in[2 i] op in[2 i + 1], for `count` results.
void reduce_pairs(Reduce::Kind kind, float* out, const float* in, Index count);

}  // namespace cubesim::model

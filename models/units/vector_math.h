#pragma once

// The vector unit's arithmetic, on dense lanes. Counts are multiples of 64, and every SIMD target
// gives the same bits.

#include "cubesim/sim/isa/vector.h"

namespace cubesim::model {

/// Four-byte lanes, in repeats of 8 blocks of 8. The strides count lanes; by default they are
/// dense.
template <class T>
struct LaneWalk {
  static constexpr Index kBlockLanes = 8;
  static constexpr Index kRepeatLanes = kRepeatBlocks * kBlockLanes;
  T* data;
  Index block_stride = kBlockLanes;
  Index repeat_stride = kRepeatLanes;
};

template <class T>
struct LaneOperands {
  LaneWalk<T> out;
  LaneWalk<const T> a;
  LaneWalk<const T> b;
  LaneWalk<const T> old;  // the destination, for the multiply-adds
  T scalar;
};

/// Results are correctly rounded, and every NaN is the same one. When they are `to_be_narrowed` to
/// 16 bits, those that fp32 cannot round twice are rounded to odd.
void compute(VOp op, const LaneOperands<float>& lanes, Index count, bool to_be_narrowed);
/// On integers of `bits` bits, sign-extended. Results wrap.
void compute(VOp op, const LaneOperands<std::int32_t>& lanes, Index count, int bits);

/// Rounds values so that narrow() stores them as `to` exactly; to fp32, that is to whole numbers.
void round_for(DType to, Rounding rounding, float* values, Index count);

/// One level of a reduction tree: out[i] = in[2 i] op in[2 i + 1], for `count` results.
void reduce_pairs(Reduce::Kind kind, float* out, const float* in, Index count);

}  // namespace cubesim::model

#include "cubesim/models/units/cube_math.h"

#include <algorithm>

#include "cubesim/sim/support/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cubesim/models/units/cube_math.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cubesim/models/units/fused-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cubesim::model::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr int kCols = 16;
constexpr int kGroup = 16;
constexpr hn::CappedTag<float, kCols> kF32;
constexpr hn::RebindToSigned<decltype(kF32)> kI32;
using F32 = hn::Vec<decltype(kF32)>;
constexpr int kLanes = hn::MaxLanes(kF32);
constexpr int kVectors = kCols / kLanes;
// Twelve sums in registers hide the latency of two multiply-add units.
constexpr int kTileRows = std::max(1, 12 / kVectors);

// Partial sums of `Rows` rows, held in registers.
template <int Rows>
struct Tile {
  // Adds the products for `Count` values of k, or with `Fresh` starts from them.
  template <int Count, int C0, bool Fresh>
  HWY_INLINE void multiply(const float* HWY_RESTRICT a, const float* HWY_RESTRICT b) {
#pragma GCC unroll 16
    for (int k = 0; k < Count; ++k) {
      std::array<F32, kVectors> b_row;
#pragma GCC unroll 16
      for (int v = 0; v < kVectors; ++v) b_row[v] = hn::Load(kF32, b + k * kCols + v * kLanes);
#pragma GCC unroll 12
      for (int row = 0; row < Rows; ++row) {
        const F32 a_value = hn::Set(kF32, a[row * C0 + k]);
#pragma GCC unroll 16
        for (int v = 0; v < kVectors; ++v) {
          F32& sum = sums[row * kVectors + v];
          sum = Fresh && k == 0 ? hn::Mul(a_value, b_row[v]) : fused(a_value, b_row[v], sum);
        }
      }
    }
  }

  HWY_INLINE void add_to(float* HWY_RESTRICT c) const {
#pragma GCC unroll 16
    for (int i = 0; i < Rows * kVectors; ++i) {
      hn::Store(hn::Add(hn::Load(kF32, c + i * kLanes), sums[i]), kF32, c + i * kLanes);
    }
  }

  HWY_INLINE void add_to(std::int32_t* HWY_RESTRICT c) const {
#pragma GCC unroll 16
    for (int i = 0; i < Rows * kVectors; ++i) {
      const auto zero = hn::Zero(kI32);
      const auto addend = hn::ConvertTo(kI32, sums[i]);
      // Holding the old value to what leaves room for the addend makes the sum saturate.
      const auto lowest = hn::Sub(hn::Set(kI32, INT32_MIN), hn::Min(addend, zero));
      const auto highest = hn::Sub(hn::Set(kI32, INT32_MAX), hn::Max(addend, zero));
      hn::Store(hn::Add(hn::Clamp(hn::Load(kI32, c + i * kLanes), lowest, highest), addend), kI32,
                c + i * kLanes);
    }
  }

  std::array<F32, Rows * kVectors> sums;
};

// `plane` is the distance in `a` from one block of C0 values of k to the next.
template <int Rows, int C0>
HWY_INLINE void multiply_rows(float* c, const float* a, const float* b, Index depth, Index plane) {
  for (const float* end = b + depth * kCols; b < end;
       b += kGroup * kCols, a += kGroup / C0 * plane) {
    Tile<Rows> tile;
    tile.template multiply<C0, C0, true>(a, b);
    if constexpr (C0 < kGroup) tile.template multiply<C0, C0, false>(a + plane, b + C0 * kCols);
    tile.add_to(c);
  }
}

// Sums of up to 1024 products of int8 are exact in fp32, so integers need no groups.
template <int Rows, int C0>
HWY_INLINE void multiply_rows(std::int32_t* c, const float* a, const float* b, Index depth,
                              Index plane) {
  constexpr Index kExactDepth = 1024;
  for (Index k = 0; k < depth;) {
    Tile<Rows> tile;
    tile.sums.fill(hn::Zero(kF32));
    for (const Index end = std::min(k + kExactDepth, depth); k < end; k += kGroup) {
      tile.template multiply<kGroup, C0, false>(a + k / C0 * plane + k % C0, b + k * kCols);
    }
    tile.add_to(c);
  }
}

template <class Sum, int C0>
void multiply_all(void* sums, const float* a, const float* b, Index rows, Index depth) {
  Index row = 0;
  const auto in_tiles_of = [&]<int Rows>(std::integral_constant<int, Rows> /*rows*/, Index limit)
                               HWY_ATTR {
                                 for (; row + Rows <= limit; row += Rows) {
                                   multiply_rows<Rows, C0>(static_cast<Sum*>(sums) + row * kCols,
                                                           a + row * C0, b, depth, rows * C0);
                                 }
                               };
  // Two tiles of two thirds the height keep the units busier than a full one and a third.
  constexpr int kShortRows = std::max(1, 2 * kTileRows / 3);
  const bool leaves_a_third =
      kTileRows >= 3 && rows > kTileRows && rows % kTileRows == kTileRows / 3;
  in_tiles_of(std::integral_constant<int, kTileRows>{}, leaves_a_third ? rows - kTileRows : rows);
  in_tiles_of(std::integral_constant<int, kShortRows>{}, rows);
  in_tiles_of(std::integral_constant<int, 1>{}, rows);
}

void multiply_add(void* sums, const float* a, const float* b, Index rows, Index depth,
                  DType dtype) {
  switch (size_of(dtype)) {
    case 1: return multiply_all<std::int32_t, 32>(sums, a, b, rows, depth);
    case 2: return multiply_all<float, 16>(sums, a, b, rows, depth);
    default: return multiply_all<float, 8>(sums, a, b, rows, depth);
  }
}

}  // namespace
}  // namespace cubesim::model::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cubesim::model {

void multiply_add(void* sums, const float* a, const float* b, Index rows, Index depth,
                  DType dtype) {
  CUBESIM_DISPATCH(multiply_add)(sums, a, b, rows, depth, dtype);
}

}  // namespace cubesim::model
#endif

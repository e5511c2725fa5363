#include "cubesim/models/units/fixpipe_math.h"

#include <algorithm>

#include "cubesim/sim/data/shape.h"
#include "cubesim/sim/support/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cubesim/models/units/fixpipe_math.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cubesim::model::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr Index kCols = kFractalRows;
constexpr hn::CappedTag<float, kCols> kF32;
constexpr hn::RebindToSigned<decltype(kF32)> kI32;
constexpr hn::Rebind<std::uint8_t, decltype(kF32)> kU8;
using F32 = hn::Vec<decltype(kF32)>;
using I32 = hn::Vec<decltype(kI32)>;
constexpr auto kLanes = static_cast<Index>(hn::MaxLanes(kF32));

F32 accumulator_as_float(I32 bits, Index col, const Conversion& conversion) {
  if (conversion.from == DType::fp32) return hn::BitCast(kF32, bits);
  const I32 shift = hn::LoadU(kI32, &conversion.pre_shift[col]);
  const I32 shifted =
      hn::Clamp(hn::Shr(bits, shift), hn::Set(kI32, INT16_MIN), hn::Set(kI32, INT16_MAX));
  return hn::ConvertTo(kF32, hn::IfThenElse(hn::Gt(shift, hn::Zero(kI32)), shifted, bits));
}

// ReLU tests the accumulator, not the product, and acts by zeroing the scale.
F32 scaled(F32 sum, Index col, const Conversion& conversion) {
  const auto negative = hn::Lt(sum, hn::Set(kF32, conversion.relu ? 0 : -INFINITY));
  if (!conversion.scaled) return hn::IfThenZeroElse(negative, sum);
  return hn::Mul(sum, hn::IfThenZeroElse(negative, hn::LoadU(kF32, &conversion.scale[col])));
}

I32 quantised(F32 value, Index col, const Conversion& conversion) {
  const F32 number = hn::IfThenElseZero(hn::Eq(value, value), value);
  const I32 nine_bits = hn::NearestInt(hn::Clamp(number, hn::Set(kF32, -256), hn::Set(kF32, 255)));
  const I32 lowest = hn::LoadU(kI32, &conversion.lowest[col]);
  return hn::Clamp(hn::Add(nine_bits, hn::LoadU(kI32, &conversion.offset[col])), lowest,
                   hn::Add(lowest, hn::Set(kI32, 255)));
}

void convert_sums(std::byte* dst, const std::byte* sums, Index rows, Index row_step,
                  const Conversion& original) {
  const Conversion conversion = original;  // A local copy cannot alias the output.
  const F32 clip = hn::Set(kF32, conversion.clip);
  const I32 integer_clip = hn::Set(
      kI32, static_cast<std::int32_t>(std::clamp<double>(conversion.clip, INT32_MIN, INT32_MAX)));
  const I32 integer_floor = hn::Set(kI32, conversion.relu ? 0 : INT32_MIN);
  constexpr Index kBand = 64;
  std::array<float, kBand * kCols> floats;
  for (const Span band : Cuts(rows, kBand)) {
    std::byte* out = dst + band.begin * kCols * size_of(conversion.to);
    for (Index row = 0; row < band.size; ++row) {
      const auto* in =
          reinterpret_cast<const std::int32_t*>(sums) + (band.begin + row) * row_step * kCols;
      for (Index col = 0; col < kCols; col += kLanes) {
        const I32 bits = hn::LoadU(kI32, in + col);
        const Index at = row * kCols + col;
        if (conversion.to == DType::int32) {
          hn::StoreU(hn::Min(hn::Max(bits, integer_floor), integer_clip), kI32,
                     reinterpret_cast<std::int32_t*>(out) + at);
          continue;
        }
        const F32 value = scaled(accumulator_as_float(bits, col, conversion), col, conversion);
        if (is_float(conversion.to)) {
          hn::StoreU(hn::IfThenElse(hn::Gt(value, clip), clip, value), kF32, &floats[at]);
        } else {
          const I32 byte = hn::And(hn::Min(quantised(value, col, conversion), integer_clip),
                                   hn::Set(kI32, 0xFF));
          hn::StoreU(hn::DemoteTo(kU8, byte), kU8, reinterpret_cast<std::uint8_t*>(out) + at);
        }
      }
    }
    if (is_float(conversion.to))
      narrow(out, conversion.to, floats.data(), band.size * kCols, conversion.overflow);
  }
}

}  // namespace
}  // namespace cubesim::model::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cubesim::model {

void convert_sums(std::byte* dst, const std::byte* sums, Index rows, Index row_step,
                  const Conversion& conversion) {
  CUBESIM_DISPATCH(convert_sums)(dst, sums, rows, row_step, conversion);
}

}  // namespace cubesim::model
#endif

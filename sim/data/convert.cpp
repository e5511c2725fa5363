#include "cubesim/sim/data/convert.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "cubesim/sim/support/error.h"
#include "cubesim/sim/support/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cubesim/sim/data/convert.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cubesim::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<float> kF32;
constexpr hn::RebindToSigned<decltype(kF32)> kI32;
template <class T>
constexpr hn::Rebind<T, decltype(kF32)> kLanesOf;
using F32 = hn::Vec<decltype(kF32)>;
using I32 = hn::Vec<decltype(kI32)>;
constexpr auto kLanes = static_cast<Index>(hn::MaxLanes(kF32));

I32 splat(std::uint32_t bits) { return hn::Set(kI32, static_cast<std::int32_t>(bits)); }
I32 bits_of(F32 value) { return hn::BitCast(kI32, value); }
F32 float_of(I32 bits) { return hn::BitCast(kF32, bits); }
I32 magnitude_of(F32 value) { return hn::And(bits_of(value), splat(0x7FFFFFFF)); }

// Runs `convert` on whole vectors; a tail goes through padded copies.
template <class To, class From, class Convert>
HWY_INLINE void map(void* destination, const void* source, Index count, Convert convert) {
  auto* dst = static_cast<To*>(destination);
  const auto* src = static_cast<const From*>(source);
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) convert(dst + i, src + i);
  if (i >= count) return;
  std::array<From, kLanes> in{};
  std::array<To, kLanes> out{};
  std::memcpy(in.data(), src + i, (count - i) * sizeof(From));
  convert(out.data(), in.data());
  std::memcpy(dst + i, out.data(), (count - i) * sizeof(To));
}

template <class T>
I32 load_as_int(const T* src) {
  if constexpr (sizeof(T) == 4) {
    return hn::LoadU(kI32, src);
  } else {
    return hn::PromoteTo(kI32, hn::LoadU(kLanesOf<T>, src));
  }
}

template <class T>
void store_int(T* dst, I32 value) {
  // On x86, DemoteTo goes through u16, and takes its top bit for a sign.
  if constexpr (std::is_same_v<T, std::uint8_t>) value = hn::Min(value, splat(255));
  if constexpr (sizeof(T) == 4) {
    hn::StoreU(value, kI32, dst);
  } else {
    hn::StoreU(hn::DemoteTo(kLanesOf<T>, value), kLanesOf<T>, dst);
  }
}

F32 load_fp16(const std::uint16_t* src) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // Highway's own conversion keeps infinity and NaN only where it is one instruction.
  return hn::PromoteTo(kF32,
                       hn::BitCast(kLanesOf<hwy::float16_t>, hn::LoadU(kLanesOf<uint16_t>, src)));
#else
  const I32 half = load_as_int(src);
  const I32 shifted = hn::ShiftLeft<13>(hn::And(half, splat(0x7FFF)));
  const I32 finite = bits_of(hn::Mul(float_of(shifted), hn::Set(kF32, 0x1p112F)));
  const I32 magnitude = hn::IfThenElse(hn::Lt(shifted, splat(0x0F800000)), finite,
                                       hn::Or(shifted, splat(0x7F800000)));
  return float_of(hn::Or(magnitude, hn::ShiftLeft<16>(hn::And(half, splat(0x8000)))));
#endif
}

// Drops the low bits, rounding to nearest even.
template <int Bits>
I32 round_off(I32 magnitude) {
  const I32 odd = hn::And(hn::ShiftRight<Bits>(magnitude), splat(1));
  return hn::ShiftRight<Bits>(hn::Add(hn::Add(magnitude, odd), splat((1U << (Bits - 1)) - 1)));
}

// The magnitudes of an fp32 that is not NaN, in each float type.
I32 fp32_magnitude(I32 magnitude) { return magnitude; }
I32 bf16_magnitude(I32 magnitude) { return round_off<16>(magnitude); }
I32 fp16_magnitude(I32 magnitude) {
  // Adding 0.5 lines a subnormal result up with the last bits of an fp32, and so rounds it.
  const F32 half = hn::Set(kF32, 0.5F);
  const I32 subnormal = hn::Sub(bits_of(hn::Add(float_of(magnitude), half)), bits_of(half));
  const I32 normal = round_off<13>(hn::Sub(magnitude, splat(0x38000000)));
  return hn::IfThenElse(hn::Lt(magnitude, splat(0x38800000)), subnormal, normal);
}

template <class Bits, I32 (*Magnitude)(I32)>
void narrow_float(void* dst, const float* src, Index count, std::uint32_t infinity,
                  std::uint32_t quiet_nan, Overflow overflow) {
  constexpr int kWidth = 8 * sizeof(Bits);
  const bool saturate = overflow == Overflow::saturate;
  const I32 largest = splat(saturate ? infinity - 1 : infinity);
  const I32 nan = splat(saturate ? 0 : quiet_nan);
  map<Bits, float>(dst, src, count, [&](Bits* out, const float* in) HWY_ATTR {
    const F32 value = hn::LoadU(kF32, in);
    const I32 sign =
        hn::And(hn::ShiftRight<32 - kWidth>(bits_of(value)), splat(1U << (kWidth - 1)));
    const I32 magnitude = Magnitude(hn::Min(magnitude_of(value), splat(0x7F800000)));
    const auto is_nan = hn::Gt(magnitude_of(value), splat(0x7F800000));
    store_int(out, hn::IfThenElse(is_nan, nan, hn::Or(sign, hn::Min(magnitude, largest))));
  });
}

void narrow_to_fp16(void* dst, const float* src, Index count, Overflow overflow) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  if (overflow == Overflow::ieee) {  // Here it is one instruction, which rounds correctly.
    return map<std::uint16_t, float>(
        dst, src, count, [](std::uint16_t* out, const float* in) HWY_ATTR {
          const F32 value = hn::LoadU(kF32, in);
          const F32 tidy = hn::IfThenElse(hn::Eq(value, value), value, float_of(splat(0x7FC00000)));
          hn::StoreU(
              hn::BitCast(kLanesOf<std::uint16_t>, hn::DemoteTo(kLanesOf<hwy::float16_t>, tidy)),
              kLanesOf<std::uint16_t>, out);
        });
  }
#endif
  narrow_float<std::uint16_t, fp16_magnitude>(dst, src, count, 0x7C00, 0x7E00, overflow);
}

template <class T>
void narrow_integer(void* dst, const float* src, Index count) {
  map<T, float>(dst, src, count, [](T* out, const float* in) HWY_ATTR {
    const F32 value = hn::LoadU(kF32, in);
    const F32 number = hn::IfThenElseZero(hn::Eq(value, value), value);
    const F32 held = hn::Clamp(number, hn::Set(kF32, -0x1p31F), hn::Set(kF32, 0x1.fffffep30F));
    const auto too_large = hn::RebindMask(kI32, hn::Gt(number, held));
    store_int(out, hn::IfThenElse(too_large, splat(0x7FFFFFFF), hn::NearestInt(held)));
  });
}

template <class T>
void widen_integer(float* dst, const void* src, Index count) {
  map<float, T>(dst, src, count, [](float* out, const T* in) HWY_ATTR {
    hn::StoreU(hn::ConvertTo(kF32, load_as_int(in)), kF32, out);
  });
}

void widen(float* dst, const void* src, DType from, Index count) {
  using Half = std::uint16_t;
  switch (from) {
    case DType::u8: return widen_integer<std::uint8_t>(dst, src, count);
    case DType::int8: return widen_integer<std::int8_t>(dst, src, count);
    case DType::int16: return widen_integer<std::int16_t>(dst, src, count);
    case DType::int32: return widen_integer<std::int32_t>(dst, src, count);
    case DType::fp16:
      return map<float, Half>(dst, src, count, [](float* out, const Half* in) HWY_ATTR {
        hn::StoreU(load_fp16(in), kF32, out);
      });
    case DType::bf16:
      return map<float, Half>(dst, src, count, [](float* out, const Half* in) HWY_ATTR {
        hn::StoreU(float_of(hn::ShiftLeft<16>(load_as_int(in))), kF32, out);
      });
    case DType::fp32:
      if (count > 0) std::memmove(dst, src, count * sizeof(float));
      return;
    case DType::u64: refuse("u64 values cannot be read as numbers");
  }
}

void narrow(void* dst, DType to, const float* src, Index count, Overflow overflow) {
  switch (to) {
    case DType::u8: return narrow_integer<std::uint8_t>(dst, src, count);
    case DType::int8: return narrow_integer<std::int8_t>(dst, src, count);
    case DType::int16: return narrow_integer<std::int16_t>(dst, src, count);
    case DType::int32: return narrow_integer<std::int32_t>(dst, src, count);
    case DType::fp16: return narrow_to_fp16(dst, src, count, overflow);
    case DType::bf16:
      return narrow_float<std::uint16_t, bf16_magnitude>(dst, src, count, 0x7F80, 0x7FC0, overflow);
    case DType::fp32:
      return narrow_float<std::int32_t, fp32_magnitude>(dst, src, count, 0x7F800000, 0x7FC00000,
                                                        overflow);
    case DType::u64: refuse("numbers cannot be stored as u64");
  }
}

}  // namespace
}  // namespace cubesim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cubesim {

void widen(float* dst, const void* src, DType from, Index count) {
  CUBESIM_DISPATCH(widen)(dst, src, from, count);
}

void narrow(void* dst, DType to, const float* src, Index count, Overflow overflow) {
  CUBESIM_DISPATCH(narrow)(dst, to, src, count, overflow);
}

std::uint64_t bits_of(DType dtype, double value) {
  if (dtype == DType::u64)
    return static_cast<std::uint64_t>(std::fmin(std::fmax(value, 0.0), 0x1.fffffffffffffp63));
  if (dtype == DType::int32 && !std::isnan(value)) {
    return static_cast<std::uint32_t>(std::llrint(std::clamp<double>(value, INT32_MIN, INT32_MAX)));
  }
  std::uint64_t bits = 0;
  const auto single = static_cast<float>(value);
  narrow(&bits, dtype, &single, 1);
  return bits;
}

double value_of(DType dtype, const void* element) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, element, size_of(dtype));
  if (dtype == DType::u64) return static_cast<double>(bits);
  if (dtype == DType::int32) return static_cast<std::int32_t>(bits);
  float value = 0;
  widen(&value, element, dtype, 1);
  return value;
}

float round_to(DType dtype, float value, Overflow overflow) {
  std::array<std::byte, sizeof value> stored{};
  narrow(stored.data(), dtype, &value, 1, overflow);
  widen(&value, stored.data(), dtype, 1);
  return value;
}

}  // namespace cubesim
#endif

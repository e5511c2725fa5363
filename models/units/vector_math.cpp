#include "cubesim/models/units/vector_math.h"

#include <limits>
#include <numbers>

#include "cubesim/sim/support/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cubesim/models/units/vector_math.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cubesim/models/units/fused-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cubesim::model::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
// Only the lanes of one block are sure to be neighbours.
template <class T>
using BlockTag = hn::CappedTag<T, LaneWalk<T>::kBlockLanes>;
constexpr BlockTag<float> kF32;
constexpr BlockTag<std::int32_t> kI32;
constexpr BlockTag<double> kF64;
constexpr BlockTag<std::uint64_t> kU64;
constexpr hn::Rebind<float, decltype(kF64)> kHalfF32;
using F32 = hn::Vec<decltype(kF32)>;
using I32 = hn::Vec<decltype(kI32)>;
using F64 = hn::Vec<decltype(kF64)>;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

F64 real(double value) { return hn::Set(kF64, value); }

// A NaN in either operand wins; SIMD instructions differ on that.
template <class V>
V larger(V a, V b) {
  return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::Not(hn::Eq(a, a))), a, b);
}
template <class V>
V smaller(V a, V b) {
  return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::Not(hn::Eq(a, a))), a, b);
}

// The sum of x^i / Divisor(i), for i below Terms.
template <int Terms, double (*Divisor)(int)>
HWY_INLINE F64 series(F64 x) {
  constexpr auto kFactors = [] {
    std::array<double, Terms> factors{};
    for (int i = 0; i < Terms; ++i) factors[i] = 1 / Divisor(i);
    return factors;
  }();
  // Even and odd terms apart make two chains of half the length.
  const F64 square = hn::Mul(x, x);
  F64 even = real(kFactors[Terms - 2]);
  F64 odd = real(kFactors[Terms - 1]);
#pragma GCC unroll 8
  for (int i = Terms - 4; i >= 0; i -= 2) {
    even = fused(even, square, real(kFactors[i]));
    odd = fused(odd, square, real(kFactors[i + 1]));
  }
  return fused(odd, x, even);
}
constexpr double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
constexpr double odd_number(int n) { return 2 * n + 1; }

// These two are for arguments that were fp32, and good to about 2^-47.
HWY_INLINE F64 exponential(F64 x) {
  const F64 held = hn::Clamp(x, real(-120), real(100));
  // The sum's low bits hold the whole number n nearest to x / ln 2, as a biased exponent.
  const F64 lift = real(0x1.8p52 + 1023);
  const F64 lifted = fused(held, real(std::numbers::log2e), lift);
  const F64 rest = fused(hn::Sub(lifted, lift), real(-std::numbers::ln2), held);
  const F64 power = hn::BitCast(kF64, hn::ShiftLeft<52>(hn::BitCast(kU64, lifted)));
  return hn::IfThenElse(hn::Eq(x, x), hn::Mul(series<12, factorial>(rest), power), x);
}

HWY_INLINE F64 logarithm(F64 x) {
  // x = m * 2^n with m near 1, and ln m = 2 atanh((m - 1) / (m + 1)).
  const auto exponent =
      hn::ShiftRight<52>(hn::BitCast(kU64, hn::Mul(x, real(std::numbers::sqrt2))));
  const F64 n = hn::Sub(hn::BitCast(kF64, hn::Or(exponent, hn::BitCast(kU64, real(0x1p52)))),
                        real(0x1p52 + 1023));
  const F64 m =
      hn::Mul(x, hn::BitCast(kF64, hn::ShiftLeft<52>(hn::Sub(hn::Set(kU64, 2 * 1023), exponent))));
  const F64 s = hn::Div(hn::Sub(m, real(1)), hn::Add(m, real(1)));
  const F64 finite = fused(n, real(std::numbers::ln2),
                           hn::Mul(hn::Add(s, s), series<10, odd_number>(hn::Mul(s, s))));
  const F64 positive = hn::IfThenElse(hn::Eq(x, real(kInfinity)), x, finite);
  return hn::IfThenElse(hn::Gt(x, real(0)), positive,
                        hn::IfThenElse(hn::Eq(x, real(0)), real(-kInfinity), real(kNan)));
}

// Keeps 24 bits, the last of which says whether anything was cut off.
F64 rounded_to_odd(F64 value) {
  const auto low = hn::Set(kU64, (std::uint64_t{1} << 29) - 1);
  const auto bits = hn::BitCast(kU64, value);
  return hn::BitCast(kF64, hn::AndNot(low, hn::Or(bits, hn::Add(hn::And(bits, low), low))));
}

// a * b + c, for a second rounding: a sum that lost something comes out odd. Even a double cannot
// hold the sum of bf16 terms of very different sizes, though it holds their product.
F64 multiply_add_to_odd(F64 a, F64 b, F64 c) {
  const F64 product = hn::Mul(a, b);
  const F64 sum = hn::Add(product, c);
  const F64 c_kept = hn::Sub(sum, product);
  const F64 lost = hn::Add(hn::Sub(product, hn::Sub(sum, c_kept)), hn::Sub(c, c_kept));
  const auto bits = hn::BitCast(kU64, sum);
  const auto truncated = hn::Sub(bits, hn::ShiftRight<63>(hn::Xor(bits, hn::BitCast(kU64, lost))));
  return hn::IfThenElse(hn::Gt(hn::Abs(lost), real(0)),
                        hn::BitCast(kF64, hn::Or(truncated, hn::Set(kU64, 1))), sum);
}

template <class V>
HWY_INLINE V multiply_add(V a, V b, V c) {
  if constexpr (std::is_same_v<V, F64>) {
    return multiply_add_to_odd(a, b, c);
  } else {
    return fused(a, b, c);
  }
}

template <class V>
V with_one_nan(V value) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::IfThenElse(hn::Eq(value, value), value,
                          hn::Set(hn::DFromV<V>(), std::numeric_limits<float>::quiet_NaN()));
  }
  return value;
}

// Applies formulas of (a, b, old) to the lanes. An operand that a formula ignores is never loaded.
template <class T>
struct Mapper {
  template <class Formula>
  HWY_INLINE void operator()(Formula formula) const {
    constexpr BlockTag<T> kTag;
    walk<hn::MaxLanes(kTag)>([&](T* out, const T* a, const T* b, const T* old) HWY_ATTR {
      hn::StoreU(
          with_one_nan(formula(hn::LoadU(kTag, a), hn::LoadU(kTag, b), hn::LoadU(kTag, old))), kTag,
          out);
    });
  }

  template <class Formula>
  HWY_INLINE void in_double(bool to_odd, Formula formula) const {
    const auto load = [](const float* lanes)
                          HWY_ATTR { return hn::PromoteTo(kF64, hn::LoadU(kHalfF32, lanes)); };
    walk<hn::MaxLanes(kF64)>([&](T* out, const T* a, const T* b, const T* old) HWY_ATTR {
      F64 result = formula(load(a), load(b), load(old));
      if (to_odd) result = rounded_to_odd(result);
#if HWY_TARGET == HWY_SCALAR
      // This target's DemoteTo turns an overflow into the largest finite value.
      hn::StoreU(with_one_nan(hn::Set(kHalfF32, static_cast<float>(hn::GetLane(result)))), kHalfF32,
                 out);
#else
      hn::StoreU(with_one_nan(hn::DemoteTo(kHalfF32, result)), kHalfF32, out);
#endif
    });
  }

  template <Index Step, class Visit>
  HWY_INLINE void walk(Visit visit) const {
    const LaneOperands<T> at = in;  // A local copy cannot alias the output.
    for (Index repeat = 0, repeats = count / LaneWalk<T>::kRepeatLanes; repeat < repeats;
         ++repeat) {
      for (Index block = 0; block < kRepeatBlocks; ++block) {
        for (Index lane = 0; lane < LaneWalk<T>::kBlockLanes; lane += Step) {
          const auto of = [&](const auto& operand) {
            return operand.data + repeat * operand.repeat_stride + block * operand.block_stride +
                   lane;
          };
          visit(of(at.out), of(at.a), of(at.b), of(at.old));
        }
      }
    }
  }

  const LaneOperands<T>& in;
  Index count;
};

// Highway's operators need a target attribute, which a lambda does not inherit.
#define CUBESIM_FORMULA(expression)                                                \
  [&]([[maybe_unused]] auto a, [[maybe_unused]] auto b, [[maybe_unused]] auto old) \
      HWY_ATTR { return expression; }

// The operations that floats and integers share. Returns whether `op` was one.
template <class T>
HWY_INLINE bool compute_common(VOp op, const Mapper<T>& map) {
  const auto s = hn::Set(BlockTag<T>(), map.in.scalar);
  const auto zero = hn::Zero(BlockTag<T>());
  switch (op) {
    case VOp::add: map(CUBESIM_FORMULA(hn::Add(a, b))); return true;
    case VOp::sub: map(CUBESIM_FORMULA(hn::Sub(a, b))); return true;
    case VOp::mul: map(CUBESIM_FORMULA(hn::Mul(a, b))); return true;
    case VOp::max: map(CUBESIM_FORMULA(larger(a, b))); return true;
    case VOp::min: map(CUBESIM_FORMULA(smaller(a, b))); return true;
    case VOp::adds: map(CUBESIM_FORMULA(hn::Add(a, s))); return true;
    case VOp::muls: map(CUBESIM_FORMULA(hn::Mul(a, s))); return true;
    case VOp::maxs: map(CUBESIM_FORMULA(larger(a, s))); return true;
    case VOp::mins: map(CUBESIM_FORMULA(smaller(a, s))); return true;
    case VOp::relu: map(CUBESIM_FORMULA(larger(a, zero))); return true;
    default: return false;
  }
}

void compute_floats(VOp op, const LaneOperands<float>& in, Index count, bool to_odd) {
  const Mapper<float> map{in, count};
  if (compute_common(op, map)) return;
  const F32 s = hn::Set(kF32, in.scalar);
  const F32 zero = hn::Zero(kF32);
  const auto round_once = [&](auto formula)
                              HWY_ATTR { to_odd ? map.in_double(true, formula) : map(formula); };
  switch (op) {
    case VOp::div: return map(CUBESIM_FORMULA(hn::Div(a, b)));
    case VOp::add_relu: return map(CUBESIM_FORMULA(larger(hn::Add(a, b), zero)));
    case VOp::leaky_relu:
      return map(CUBESIM_FORMULA(hn::IfThenElse(hn::Lt(a, zero), hn::Mul(a, s), a)));
    case VOp::abs: return map(CUBESIM_FORMULA(hn::AndNot(hn::Set(kF32, -0.0F), a)));
    case VOp::sqrt: return map(CUBESIM_FORMULA(hn::Sqrt(a)));
    case VOp::reciprocal: return map(CUBESIM_FORMULA(hn::Div(hn::Set(kF32, 1), a)));
    case VOp::rsqrt: return map.in_double(to_odd, CUBESIM_FORMULA(hn::Div(real(1), hn::Sqrt(a))));
    case VOp::exp: return map.in_double(to_odd, CUBESIM_FORMULA(exponential(a)));
    case VOp::ln: return map.in_double(to_odd, CUBESIM_FORMULA(logarithm(a)));
    case VOp::axpy:
      return round_once(
          CUBESIM_FORMULA(multiply_add(a, hn::Set(hn::DFromV<decltype(a)>(), in.scalar), old)));
    case VOp::mla: return round_once(CUBESIM_FORMULA(multiply_add(a, b, old)));
    case VOp::madd: return round_once(CUBESIM_FORMULA(multiply_add(a, old, b)));
    default: return;
  }
}

void compute_integers(VOp op, const LaneOperands<std::int32_t>& in, Index count, int bits) {
  const Mapper<std::int32_t> map{in, count};
  if (compute_common(op, map)) return;
  constexpr BlockTag<std::uint32_t> kU32;
  const int shift = std::min(in.scalar, 31);
  const I32 kept = hn::Set(kI32, in.scalar < bits ? -1 : 0);
  const I32 own_bits = hn::Set(kI32, static_cast<std::int32_t>(~0U >> (32 - bits)));
  const auto wrapped = [&](I32 value) HWY_ATTR {
    return hn::ShiftRightSame(hn::ShiftLeftSame(value, 32 - bits), 32 - bits);
  };
  switch (op) {
    case VOp::add_relu:
      return map(CUBESIM_FORMULA(hn::Max(wrapped(hn::Add(a, b)), hn::Zero(kI32))));
    case VOp::bit_and: return map(CUBESIM_FORMULA(hn::And(a, b)));
    case VOp::bit_or: return map(CUBESIM_FORMULA(hn::Or(a, b)));
    case VOp::bit_not: return map(CUBESIM_FORMULA(hn::Not(a)));
    case VOp::shl: return map(CUBESIM_FORMULA(hn::And(hn::ShiftLeftSame(a, shift), kept)));
    case VOp::shr: return map(CUBESIM_FORMULA(hn::ShiftRightSame(a, shift)));
    case VOp::shr_logical:
      return map(CUBESIM_FORMULA(hn::And(
          hn::BitCast(kI32, hn::ShiftRightSame(hn::BitCast(kU32, hn::And(a, own_bits)), shift)),
          kept)));
    case VOp::shr_round:
      return map(CUBESIM_FORMULA(hn::Add(hn::ShiftRightSame(a, shift),
                                         hn::And(hn::ShiftRightSame(a, std::max(in.scalar - 1, 0)),
                                                 hn::Set(kI32, in.scalar > 0 ? 1 : 0)))));
    default: return;
  }
}

#undef CUBESIM_FORMULA

// Every mode is a choice between the whole numbers on either side.
F32 round_whole(F32 value, Rounding rounding) {
  const F32 size = hn::AndNot(hn::Set(kF32, -0.0F), value);
  const F32 lift = hn::Set(kF32, 0x1p23F);
  const auto nearest_to = [&](F32 x) HWY_ATTR {
    return hn::IfThenElse(hn::Lt(x, lift), hn::Sub(hn::Add(x, lift), lift), x);
  };
  const F32 one = hn::Set(kF32, 1);
  const F32 half = hn::Set(kF32, 0.5F);
  const F32 nearest = nearest_to(size);
  const F32 below = hn::Sub(nearest, hn::IfThenElseZero(hn::Gt(nearest, size), one));
  const auto inexact = hn::Lt(below, size);
  auto goes_up = hn::Gt(nearest, size);
  switch (rounding) {
    case Rounding::floor: goes_up = hn::And(inexact, hn::Lt(value, hn::Zero(kF32))); break;
    case Rounding::ceil: goes_up = hn::And(inexact, hn::Gt(value, hn::Zero(kF32))); break;
    case Rounding::ties_away: goes_up = hn::Ge(hn::Sub(size, below), half); break;
    case Rounding::trunc: goes_up = hn::Lt(size, size); break;
    case Rounding::odd:
      goes_up = hn::And(inexact, hn::Eq(nearest_to(hn::Mul(below, half)), hn::Mul(below, half)));
      break;
    case Rounding::nearest_even: break;
  }
  return hn::CopySignToAbs(hn::Add(below, hn::IfThenElseZero(goes_up, one)), value);
}

void round_for(DType to, Rounding rounding, float* values, Index count) {
  const bool is_fp16 = to == DType::fp16;
  const bool to_whole = !is_fp16 && to != DType::bf16;
  const F32 infinity = hn::Set(kF32, INFINITY);
  const F32 largest = hn::Set(kF32, is_fp16 ? 65504.0F : 0x1.fep127F);
  // Only rounding away from zero can reach infinity.
  const bool holds_both = rounding == Rounding::trunc || rounding == Rounding::odd;
  const F32 highest = holds_both || rounding == Rounding::floor ? largest : infinity;
  const F32 lowest = hn::Neg(holds_both || rounding == Rounding::ceil ? largest : infinity);
  for (Index i = 0; i < count; i += hn::Lanes(kF32)) {
    const F32 value = hn::LoadU(kF32, values + i);
    if (to_whole) {
      hn::StoreU(round_whole(value, rounding), kF32, values + i);
      continue;
    }
    // The step between neighbouring values of `to`, around this one.
    const F32 power = hn::And(value, infinity);
    const F32 step = hn::Mul(hn::Max(power, hn::Set(kF32, is_fp16 ? 0x1p-14F : 0x1p-126F)),
                             hn::Set(kF32, is_fp16 ? 0x1p-10F : 0x1p-7F));
    const F32 rounded =
        hn::Clamp(hn::Mul(round_whole(hn::Div(value, step), rounding), step), lowest, highest);
    hn::StoreU(hn::IfThenElse(hn::Lt(power, infinity), rounded, value), kF32, values + i);
  }
}

void reduce_pairs(Reduce::Kind kind, float* out, const float* in, Index count) {
  for (Index i = 0; i < count; i += hn::Lanes(kF32)) {
    F32 even, odd;
    hn::LoadInterleaved2(kF32, in + 2 * i, even, odd);
    const F32 result = kind == Reduce::Kind::sum   ? hn::Add(even, odd)
                       : kind == Reduce::Kind::max ? larger(even, odd)
                                                   : smaller(even, odd);
    hn::StoreU(result, kF32, out + i);
  }
}

}  // namespace
}  // namespace cubesim::model::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cubesim::model {

void compute(VOp op, const LaneOperands<float>& lanes, Index count, bool to_be_narrowed) {
  CUBESIM_DISPATCH(compute_floats)(op, lanes, count, to_be_narrowed);
}

void compute(VOp op, const LaneOperands<std::int32_t>& lanes, Index count, int bits) {
  CUBESIM_DISPATCH(compute_integers)(op, lanes, count, bits);
}

void round_for(DType to, Rounding rounding, float* values, Index count) {
  CUBESIM_DISPATCH(round_for)(to, rounding, values, count);
}

void reduce_pairs(Reduce::Kind kind, float* out, const float* in, Index count) {
  CUBESIM_DISPATCH(reduce_pairs)(kind, out, in, count);
}

}  // namespace cubesim::model
#endif

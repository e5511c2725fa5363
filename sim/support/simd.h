#pragma once

// Run-time dispatch for Highway code. Include it before hwy/foreach_target.h.
//
// HWY_DYNAMIC_DISPATCH would need libhwy.so, whose loading calibrates a timer for 4 ms: as long
// as the rest of a small run.

#include <string_view>
#include <vector>

namespace cubesim {

/// Only targets that fuse multiply-adds, so that each gives the same bits.
enum class SimdTarget { avx512, avx2, portable };

std::string_view name(SimdTarget target);
/// What this host can run, best first.
std::vector<SimdTarget> supported_simd_targets();

/// The best supported target. Tests assign to it.
extern SimdTarget simd_target;

template <class Function, class Avx512, class Avx2>
Function* choose_simd(Avx512 avx512, Avx2 avx2, Function* portable) {
  Function* chosen = nullptr;
  if (simd_target == SimdTarget::avx512) chosen = avx512;
  if (simd_target == SimdTarget::avx2) chosen = avx2;
  return chosen != nullptr ? chosen : portable;
}

}  // namespace cubesim

// Every compiler then has the scalar target as the portable one, and not only g++ 12.
#define HWY_BROKEN_EMU128 1
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)

#define CUBESIM_DISPATCH(function)                                             \
  ::cubesim::choose_simd(HWY_CHOOSE_AVX3(function), HWY_CHOOSE_AVX2(function), \
                         &HWY_STATIC_DISPATCH(function))

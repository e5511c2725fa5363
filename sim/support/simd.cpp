#include "cubesim/sim/support/simd.h"

namespace cubesim {

std::string_view name(SimdTarget target) {
  switch (target) {
    case SimdTarget::avx512: return "avx512";
    case SimdTarget::avx2: return "avx2";
    default: return "portable";
  }
}

std::vector<SimdTarget> supported_simd_targets() {
  std::vector<SimdTarget> targets;
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw")) {
    targets.push_back(SimdTarget::avx512);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    targets.push_back(SimdTarget::avx2);
  }
#endif
  targets.push_back(SimdTarget::portable);
  return targets;
}

SimdTarget simd_target = supported_simd_targets().front();

}  // namespace cubesim

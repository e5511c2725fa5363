// A multiply-add that is fused on every target. Highway includes this once for each of them.

#if defined(CUBESIM_FUSED_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CUBESIM_FUSED_INL_H
#undef CUBESIM_FUSED_INL_H
#else
#define CUBESIM_FUSED_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cmath>

HWY_BEFORE_NAMESPACE();
namespace cubesim::model::HWY_NAMESPACE {

template <class V>
HWY_INLINE V fused(V a, V b, V sum) {
  namespace hn = hwy::HWY_NAMESPACE;
#if HWY_TARGET == HWY_SCALAR
  constexpr hn::DFromV<V> kTag;
  std::array<hn::TFromV<V>, hn::MaxLanes(kTag)> x{}, y{}, z{};
  hn::StoreU(a, kTag, x.data());
  hn::StoreU(b, kTag, y.data());
  hn::StoreU(sum, kTag, z.data());
  for (std::size_t i = 0; i < z.size(); ++i) z[i] = std::fma(x[i], y[i], z[i]);
  return hn::LoadU(kTag, z.data());
#else
  return hn::MulAdd(a, b, sum);
#endif
}

}  // namespace cubesim::model::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

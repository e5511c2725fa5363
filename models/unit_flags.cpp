#include "cubesim/models/unit_flags.h"

#include "cubesim/sim/check/sum_fractals.h"

namespace cubesim::model {

void UnitFlags::reset(Index l0c_bytes) {
  l0c_bytes_ = l0c_bytes;
  fractals_.clear();
  full_count_ = last_turn_ = 0;
}

std::optional<UnitFlags::Window> UnitFlags::wait_until(bool full, const Footprint& footprint,
                                                       Cycles ready) const {
  if (full_count_ == 0 && full) return std::nullopt;
  if (full_count_ == 0 && last_turn_ <= ready) return Window{};
  Window window{-1, 0};
  bool blocked = false;
  for_each_stretch(footprint, [&](Index first, Index end) {
    if (window.start < 0) window = {fractals_[first].since, 0, fractals_[first].turned_by};
    for (Index i = first; i < end && !blocked; ++i) {
      blocked = fractals_[i].full != full;
      if (fractals_[i].since >= window.free) window.last_by = fractals_[i].turned_by;
      window.free = std::max(window.free, fractals_[i].since + 1);
    }
  });
  return blocked ? std::nullopt : std::optional(window);
}

void UnitFlags::turn(bool full, const Footprint& footprint, Cycles start, Cycles end, Where where,
                     Serial by) {
  fractals_.resize(ceil_div(l0c_bytes_, kSumFractalBytes));
  Index count = 0;
  for_each_stretch(footprint, [&](Index first, Index last) { count += last - first; });
  constexpr int kFractionBits = 16;
  const Index step = ((end - start) << kFractionBits) / count;
  for_each_stretch(footprint, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      if (fractals_[i].full != full) full_count_ += full ? 1 : -1;
      fractals_[i] = {end - (--count * step >> kFractionBits), full, by, where};
    }
  });
  last_turn_ = std::max(last_turn_, end);
}

std::optional<UnitFlags::FullFractal> UnitFlags::first_full() const {
  if (full_count_ == 0) return std::nullopt;
  const auto fractal = std::ranges::find_if(fractals_, &Fractal::full);
  return FullFractal{(fractal - fractals_.begin()) * kSumFractalBytes, fractal->filled_by};
}

}  // namespace cubesim::model

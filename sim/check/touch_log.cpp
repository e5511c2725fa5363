#include "cubesim/sim/check/touch_log.h"

#include <bit>

namespace cubesim {

void TouchLog::drop_repeats() {
  const std::uint32_t size = touches_.size();
  const std::uint32_t mask = std::bit_ceil(2 * size) - 1;
  std::vector<const Range*> seen(mask + 1);
  std::uint32_t kept_from = size;
  for (std::uint32_t i = size; i-- > 0;) {
    const Range& range = touches_[i].access.range;
    const auto key =
        static_cast<std::uint64_t>(range.begin + (range.run << 20) + (range.count << 8));
    auto slot = static_cast<std::uint32_t>(key * 0x9E3779B97F4A7C15 >> 40) & mask;
    while (seen[slot] != nullptr && *seen[slot] != range) slot = (slot + 1) & mask;
    if (seen[slot] != nullptr) continue;
    touches_[--kept_from] = touches_[i];
    seen[slot] = &touches_[kept_from].access.range;
  }
  for (std::uint32_t i = 0; i < kept_from; ++i) touches_.pop();
  limit_ = std::max(kMinLimit, 2 * touches_.size());
}

}  // namespace cubesim

#include "cubesim/sim/check/gm_touches.h"

#include <bit>

namespace cubesim {
namespace {

Index power_of_two_above(Index value) {
  return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

}  // namespace

void GmTouches::add(const GmTouch& touch) {
  const Range& range = touch.access.range;
  const Index stride = range.count == 1 ? 0 : range.stride;
  const Index height = power_of_two_above(range.count);
  const Index width = power_of_two_above(range.run);
  auto group = std::ranges::find_if(groups_, [&](const Group& other) {
    return other.stride == stride && other.height == height && other.width == width;
  });
  if (group == groups_.end()) group = groups_.insert(group, {stride, height, width, {}});

  const std::pair<Index, Index> key =
      stride == 0 ? std::pair{Index{0}, range.begin}
                  : std::pair{range.begin / stride / height, range.begin % stride};
  auto box = group->boxes.lower_bound(key);
  for (; box != group->boxes.end() && box->first == key; ++box) {
    GmTouch& old = box->second;
    if (old.access.range == range && old.access.kind == touch.access.kind &&
        old.core == touch.core && old.block == touch.block && old.actor.pipe == touch.actor.pipe) {
      old = touch;
      return;
    }
  }
  group->boxes.emplace_hint(box, key, touch);
}

void GmTouches::find(const Range& range, std::vector<const GmTouch*>& found) const {
  for (const Group& group : groups_) find_in(group, range, found);
}

void GmTouches::find_in(const Group& group, const Range& range,
                        std::vector<const GmTouch*>& found) {
  using Key = std::pair<Index, Index>;
  const auto scan = [&](Key first, Key last) {
    for (auto box = group.boxes.lower_bound(first); box != group.boxes.end() && box->first < last;
         ++box) {
      if (overlap(box->second.access.range, range)) found.push_back(&box->second);
    }
  };
  const Index stride = group.stride;
  if (stride == 0) return scan({0, range.begin - group.width + 1}, {0, range.end()});

  const Index first_band = std::max<Index>(range.begin / stride - group.height, 0) / group.height;
  const Index last_band = (range.end() - 1) / stride / group.height;
  const bool keeps_columns = range.count == 1 || range.stride == stride;
  const Index columns = range.run + group.width - 1;  // where a box that meets the range can start
  if (!keeps_columns || columns >= stride) return scan({first_band, 0}, {last_band + 1, 0});
  const Index first = ((range.begin - group.width + 1) % stride + stride) % stride;
  for (Index band = first_band; band <= last_band; ++band) {
    scan({band, first}, {band, first + columns});
    if (first + columns > stride) scan({band, 0}, {band, first + columns - stride});
  }
}

}  // namespace cubesim

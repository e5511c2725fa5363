#include "cubesim/models/memory/l2_lines.h"

#include <algorithm>
#include <bit>

namespace cubesim::model {

L2Lines::L2Lines(Index capacity_bytes, Index line_bytes)
    : capacity_(capacity_bytes / line_bytes),
      line_shift_(std::countr_zero(static_cast<std::uint64_t>(line_bytes))) {}

void L2Lines::cover(Index bytes) {
  const Index lines = (bytes >> line_shift_) + 1;
  if (lines <= covered_lines_) return;
  const Index grown = std::max(lines, 2 * covered_lines_);
  Pages tags(grown * Index{sizeof(std::uint32_t)}, Pages::Use::sparse);
  if (resident_ > 0)
    std::copy_n(tags_.as<std::uint32_t>(), covered_lines_, tags.as<std::uint32_t>());
  tags_ = std::move(tags);
  covered_lines_ = grown;
}

void L2Lines::flush() {
  oldest_ += cohorts_.size();
  cohorts_.clear();
  resident_ = 0;
  constexpr Stamp kHalfOfTheStamps = 1 << 30;
  if (oldest_ < kHalfOfTheStamps) return;
  tags_ = Pages(covered_lines_ * Index{sizeof(std::uint32_t)}, Pages::Use::sparse);
  oldest_ = 1;
}

L2Lines::Lookup L2Lines::touch(const std::vector<Range>& ranges, bool write) {
  constexpr Stamp kLastStamp = (1U << 31) - 1;
  if (oldest_ + cohorts_.size() == kLastStamp) flush();
  Lookup lookup{.stamp = oldest_ + cohorts_.size()};
  cohorts_.push() = {};
  for (const Range& range : ranges) touch_range(range, write, lookup);
  while (!cohorts_.empty() && (resident_ > capacity_ || cohorts_.front().lines == 0)) {
    resident_ -= cohorts_.front().lines;
    lookup.written_back += cohorts_.front().dirty;
    cohorts_.pop();
    ++oldest_;
  }
  return lookup;
}

// Neighbours mostly carry the same tag, so the books are updated once for each stretch of them.
void L2Lines::touch_range(const Range& range, bool write, Lookup& lookup) {
  auto* const tags = tags_.as<std::uint32_t>();
  const int shift = line_shift_;
  const std::uint32_t stamp = lookup.stamp << 1;
  const std::uint32_t oldest = oldest_ << 1;
  const auto new_tag = [&](std::uint32_t old) {
    return stamp | (write || (old >= oldest && (old & 1) != 0) ? 1 : 0);
  };
  std::uint32_t previous = tags[range.begin >> shift];
  std::uint32_t tag = new_tag(previous);
  Index stretch = 0;
  const auto visit = [&](Index line) {
    if (tags[line] != previous) [[unlikely]] {
      restamp(previous, stretch, write, lookup);
      previous = tags[line];
      tag = new_tag(previous);
      stretch = 0;
    }
    tags[line] = tag;
    ++stretch;
  };

  const Index line_bytes = Index{1} << shift;
  const Index first = range.begin >> shift;
  if ((range.stride & (line_bytes - 1)) == 0 && (range.begin + range.run - 1) >> shift == first) {
    const Index step = range.stride >> shift;
    const Index end = first + range.count * step;
    Index line = first;
    // Mostly, one earlier transfer had all of these lines.
    constexpr Index kGroup = 4;
    for (; stretch + kGroup <= range.count; stretch += kGroup, line += kGroup * step) {
      std::uint32_t others = 0;
      for (Index i = 0; i < kGroup; ++i) others |= tags[line + i * step] ^ previous;
      if (others != 0) break;
      for (Index i = 0; i < kGroup; ++i) tags[line + i * step] = tag;
    }
    for (; line < end; line += step) visit(line);
  } else {
    Index next = 0;  // Short rows can share a line.
    range.for_each_run([&](Index begin, Index end) {
      for (next = std::max(next, begin >> shift); next <= (end - 1) >> shift; ++next) visit(next);
    });
  }
  restamp(previous, stretch, write, lookup);
}

void L2Lines::restamp(std::uint32_t tag, Index count, bool write, Lookup& lookup) {
  const Stamp stamp = tag >> 1;
  const bool hit = stamp >= oldest_;
  const bool was_dirty = hit && (tag & 1) != 0;
  if (hit) {
    Cohort& old = cohorts_[stamp - oldest_];
    old.lines -= count;
    old.dirty -= was_dirty ? count : 0;
    if (stamp != lookup.stamp) lookup.newest_hit = std::max(lookup.newest_hit, stamp);
  } else {
    lookup.misses += count;
    lookup.evicted_earlier += stamp >= first_of_launch_ ? count : 0;
    resident_ += count;
  }
  Cohort& now = cohorts_[lookup.stamp - oldest_];
  now.lines += count;
  now.dirty += write || was_dirty ? count : 0;
  lookup.lines += count;
}

}  // namespace cubesim::model

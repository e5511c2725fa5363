#pragma once

#include "cubesim/sim/check/touch.h"
#include "cubesim/sim/support/fifo.h"

namespace cubesim {

/// The reads, or the writes, of one pipe in one buffer, oldest first. Of those with the same range
/// only the last matters: whatever follows it follows the earlier ones too.
class TouchLog {
 public:
  void clear() {
    touches_.clear();
    limit_ = kMinLimit;
  }

  void add(const Access& access, const Actor& actor) {
    // Loops go round their buffers, so the range that repeats is usually the oldest.
    if (!touches_.empty() && touches_.front().access.range == access.range) {
      touches_.pop();
    } else if (touches_.size() >= limit_) [[unlikely]] {
      drop_repeats();
    }
    touches_.push() = {access, actor};
  }

  /// Visits the accesses after instruction `finished` whose bounds meet those of `range`.
  template <class Visit>
  void for_each_near(Serial finished, const Range& range, Visit visit) {
    const Index begin = range.begin;
    const Index end = range.end();
    for (std::uint32_t i = touches_.size(); i-- > 0;) {
      const Touch& touch = touches_[i];
      if (touch.actor.serial <= finished) return;
      if (touch.access.range.begin < end && begin < touch.access.range.end()) visit(touch);
    }
  }

 private:
  void drop_repeats();

  static constexpr std::uint32_t kMinLimit = 32;
  Fifo<Touch> touches_;
  std::uint32_t limit_ = kMinLimit;
};

}  // namespace cubesim

#pragma once

#include <cstdint>
#include <vector>

#include "cubesim/sim/isa/range.h"
#include "cubesim/sim/support/fifo.h"
#include "cubesim/sim/support/pages.h"

namespace cubesim::model {

/// Which lines L2 holds: fully associative, least recently used, written back.
///
/// Each line carries the stamp of the last transfer that used it, and is present while that stamp
/// is not older than the oldest one kept. So eviction never visits a line.
class L2Lines {
 public:
  using Stamp = std::uint32_t;
  struct Lookup {
    Stamp stamp = 0;
    Stamp newest_hit = 0;  // the last transfer that used any of the lines that hit
    Index lines = 0;
    Index misses = 0;
    Index evicted_earlier = 0;  // the misses that this launch had used before
    Index written_back = 0;
  };

  L2Lines(Index capacity_bytes, Index line_bytes);

  /// Makes room for physical addresses below `bytes`, keeping what is held.
  void cover(Index bytes);
  /// Empties the cache.
  void flush();
  void begin_launch() { first_of_launch_ = oldest_ + cohorts_.size(); }
  Lookup touch(const std::vector<Range>& ranges, bool write);

 private:
  // The lines that carry one stamp.
  struct Cohort {
    Index lines;
    Index dirty;
  };

  void touch_range(const Range& range, bool write, Lookup& lookup);
  void restamp(std::uint32_t tag, Index count, bool write, Lookup& lookup);

  Index capacity_;
  int line_shift_;
  Index covered_lines_ = 0;
  Pages tags_;  // for each line of GM: its stamp, shifted left past a dirty bit
  Fifo<Cohort> cohorts_;
  Stamp oldest_ = 1;
  Stamp first_of_launch_ = 1;
  Index resident_ = 0;
};

}  // namespace cubesim::model

#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "cubesim/sim/isa/range.h"

namespace cubesim {

/// What the tile layer has had the vector pipe read and write since its last barrier, so that it
/// can add the barriers that the vendor's compiler would.
class VectorHazards {
 public:
  bool conflict(std::span<const Range> reads, const Range& written) const {
    constexpr std::size_t kMaxTracked = 32;
    const auto meets = [](std::span<const Range> ranges, const Range& other) {
      return std::ranges::any_of(ranges, [&](const Range& range) { return overlap(range, other); });
    };
    return writes_.size() >= kMaxTracked || meets(reads_, written) || meets(writes_, written) ||
           std::ranges::any_of(reads, [&](const Range& read) { return meets(writes_, read); });
  }

  void add(std::span<const Range> reads, const Range& written) {
    reads_.insert(reads_.end(), reads.begin(), reads.end());
    writes_.push_back(written);
  }

  void clear() {
    reads_.clear();
    writes_.clear();
  }

 private:
  std::vector<Range> reads_;
  std::vector<Range> writes_;
};

}  // namespace cubesim

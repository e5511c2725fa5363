#pragma once

#include <optional>

#include "cubesim/sim/support/index.h"

namespace cubesim {

/// `count` runs of `run` bytes, `stride` apart. Runs never touch: then they are one.
struct Range {
  static constexpr Range contiguous(Index begin, Index bytes) { return {begin, bytes, 1, bytes}; }
  static constexpr Range strided(Index begin, Index run, Index count, Index stride) {
    if (stride < 0) return strided(begin + (count - 1) * stride, run, count, -stride);
    if (count == 1 || stride <= run) return contiguous(begin, (count - 1) * stride + run);
    return {begin, run, count, stride};
  }

  constexpr Index end() const { return begin + (count - 1) * stride + run; }
  constexpr Index bytes() const { return run * count; }
  bool operator==(const Range&) const = default;

  template <class Visit>
  void for_each_run(Visit visit) const {
    for (Index i = 0; i < count; ++i) visit(begin + i * stride, begin + i * stride + run);
  }

  Index begin = 0;
  Index run = 0;
  Index count = 0;
  Index stride = 0;
};

/// The first run of bytes that lie in both, or nothing.
std::optional<Range> first_shared(const Range& a, const Range& b);
Index shared_bytes(const Range& a, const Range& b);

/// Exact to the byte: interleaved ranges do not overlap.
inline bool overlap(const Range& a, const Range& b) {
  return a.begin < b.end() && b.begin < a.end() && (a.count * b.count == 1 || first_shared(a, b));
}

}  // namespace cubesim

#include "cubesim/sim/isa/range.h"

#include <algorithm>

namespace cubesim {
namespace {

// The first run of `range` that ends after `address`.
Index first_run_after(const Range& range, Index address) {
  return address < range.begin + range.run ? 0
                                           : (address - range.begin - range.run) / range.stride + 1;
}

// Visits the shared runs in order, until `visit` returns false.
template <class Visit>
void walk_shared(const Range& a, const Range& b, Visit visit) {
  if (a.stride == b.stride) {
    const Index phase = ((b.begin - a.begin) % a.stride + a.stride) % a.stride;
    if (phase >= a.run && phase + b.run <= a.stride) return;  // b stays in the gaps of a
  }
  for (Index i = 0, j = 0; i < a.count && j < b.count;) {
    const Index a_begin = a.begin + i * a.stride;
    const Index b_begin = b.begin + j * b.stride;
    const Index begin = std::max(a_begin, b_begin);
    const Index end = std::min(a_begin + a.run, b_begin + b.run);
    if (begin < end && !visit(Range::contiguous(begin, end - begin))) return;
    i = first_run_after(a, std::max(begin, end));
    j = first_run_after(b, std::max(begin, end));
  }
}

}  // namespace

std::optional<Range> first_shared(const Range& a, const Range& b) {
  std::optional<Range> first;
  walk_shared(a, b, [&](const Range& shared) {
    first = shared;
    return false;
  });
  return first;
}

Index shared_bytes(const Range& a, const Range& b) {
  Index bytes = 0;
  walk_shared(a, b, [&](const Range& shared) {
    bytes += shared.run;
    return true;
  });
  return bytes;
}

}  // namespace cubesim

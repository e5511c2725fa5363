#pragma once

#include "cubesim/sim/isa/inspector.h"
#include "cubesim/sim/isa/mmad.h"

namespace cubesim {

/// Visits the fractals of L0C that a footprint touches, as [first, end), each once.
template <class Visit>
void for_each_stretch(const Footprint& footprint, Visit visit) {
  for (const Access& access : footprint) {
    if (access.space != L0C) continue;
    const Range& range = access.range;
    const bool skips_fractals = range.stride - range.run >= kSumFractalBytes;
    const Range stretches =
        skips_fractals ? range : Range::contiguous(range.begin, range.end() - range.begin);
    stretches.for_each_run([&](Index begin, Index end) {
      visit(begin / kSumFractalBytes, ceil_div(end, kSumFractalBytes));
    });
  }
}

}  // namespace cubesim

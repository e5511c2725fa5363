#pragma once

// A slow second opinion on races. It builds the whole happens-before graph of a program and
// compares single bytes, and shares nothing with the real checker but the footprints.

#include <set>
#include <string>

#include "cubesim/sim/check/diagnostic.h"
#include "cubesim/sim/isa/inspector.h"
#include "support/program.h"

namespace cubesim::testing {

/// Two places, as "file:line", in no order.
using LinePair = std::set<std::string>;

LinePair lines_of(const Diagnostic& race);

struct Verdict {
  bool clean() const { return !hangs && !leaves_flags && races.empty(); }

  bool hangs = false;  // with queues of any depth; then races are not looked for
  bool leaves_flags = false;
  std::set<LinePair> races;
};

/// All blocks must run at once, and one cross-core id must keep one mode. `tensors` is by region.
Verdict check_naively(const Program& program, const Chip& chip,
                      const std::vector<GmRegion>& tensors);

}  // namespace cubesim::testing

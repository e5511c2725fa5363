#pragma once

#include "cubesim/sim/trace/analysis.h"

namespace cubesim::trace {

/// What costs the run time, the largest gain first. It reads all of `analysis` but its findings.
///
/// A gain is the time that the cause takes on the critical path, but never so much that the run
/// would be shorter than its fullest pipe, or its traffic, allows.
std::vector<Finding> find_losses(const Analysis& analysis);

}  // namespace cubesim::trace

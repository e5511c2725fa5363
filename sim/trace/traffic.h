#pragma once

#include "cubesim/sim/trace/event.h"
#include "cubesim/sim/trace/trace.h"

namespace cubesim::trace {

/// Spreads a copy to or from GM over the stretches that it lasts. The stretches double as the run
/// grows, so there are never more than a thousand or so.
void add_traffic(Traffic& traffic, const Event& event);

}  // namespace cubesim::trace

#pragma once

#include "cubesim/sim/check/scope.h"

namespace cubesim {

/// Names both instructions, the bytes that they share, and what would order them.
Diagnostic describe_race(const CheckScope& scope, GmTouch first, GmTouch second, Cycles cycle);

}  // namespace cubesim

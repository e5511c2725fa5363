#pragma once

// How each instruction carries undefined bytes from what it reads to what it writes.

#include "cubesim/sim/check/shadow.h"
#include "cubesim/sim/isa/inspector.h"
#include "cubesim/sim/isa/instruction.h"

namespace cubesim {

/// Updates `dst`, the shadow of the memory that `op` writes. `gm` is the shadow of the tensor
/// that it reads, if it reads one.
void carry_undefined(const Op& op, const Footprint& footprint, const Chip& chip,
                     const PerSpace<Shadow>& buffers, const Shadow* gm, Shadow& dst);

}  // namespace cubesim

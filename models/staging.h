#pragma once

#include "cubesim/models/memory/global_memory.h"
#include "cubesim/sim/api/plan.h"

namespace cubesim::model {

/// Converts a plan's staged inputs for the chip, or its staged outputs back. `regions` are those of
/// its operands, in order. A result counts as written only if all of its source does.
void convert_staged(const Plan& plan, GmRegion::Role role, GlobalMemory& memory,
                    const std::vector<Index>& regions);

}  // namespace cubesim::model

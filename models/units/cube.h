#pragma once

#include "cubesim/models/units/unit.h"

namespace cubesim::model {

Cost cost(const Mmad& op, const Footprint& footprint, const Chip& chip, const Modes& modes);

/// Goes up k in groups of 16. Each group's products are summed in order with fused multiply-adds,
/// and that sum is added to the accumulator. The vendor does not publish the order.
void execute(const Mmad& op, const Modes& modes, const Datapath& path, std::byte* l0c);

}  // namespace cubesim::model

#pragma once

#include "cubesim/models/units/unit.h"

namespace cubesim::model {

Cost cost(const Fixpipe& op, const Footprint& footprint, const Chip& chip, const Modes& modes);
void execute(const Fixpipe& op, const Modes& modes, const Datapath& path, std::byte* dst);

}  // namespace cubesim::model

#pragma once

#include "cubesim/models/units/unit.h"

namespace cubesim::model {

Cost cost(const ScalarRead& op, const Footprint& footprint, const Chip& chip, const Modes& modes);
Cost cost(const ScalarWrite& op, const Footprint& footprint, const Chip& chip, const Modes& modes);

}  // namespace cubesim::model

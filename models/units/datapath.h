#pragma once

#include "cubesim/models/units/unit.h"

namespace cubesim::model {

/// Changes the bytes that `op` changes. A write to GM in an atomic mode becomes an update, in the
/// mode's dtype; integers saturate (assumed).
void apply(const Op& op, const Modes& modes, const Datapath& path);

}  // namespace cubesim::model

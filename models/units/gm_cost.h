#pragma once

#include "cubesim/models/units/unit.h"

namespace cubesim::model {

/// Rows that an instruction rearranges on their way, as ND to NZ does, and what each costs.
struct Rearranged {
  Index rows = 0;
  double cycles_each = 0;
};

/// A copy to or from GM, alone and on hits.
///
/// Each burst is cut into requests: aligned powers of two of up to four sectors, and a sector for
/// each ragged end. An engine keeps only so many in flight, so a small one is not much cheaper.
Cost gm_cost(const Footprint& footprint, const Chip& chip, const Chip::Path& path,
             Rearranged rearranged = {});

}  // namespace cubesim::model

#include "cubesim/models/units/scalar.h"

namespace cubesim::model {
namespace {

// The data cache hides GM from L2's books, and is taken to be coherent (assumed).
Cost access_cost(Space space, const Chip& chip) {
  return {static_cast<double>(space == GM ? chip.scalar.gm_cycles : chip.scalar.ub_cycles), 0};
}

}  // namespace

Cost cost(const ScalarRead& op, const Footprint& /*footprint*/, const Chip& chip,
          const Modes& /*modes*/) {
  return access_cost(op.src.space, chip);
}

Cost cost(const ScalarWrite& op, const Footprint& /*footprint*/, const Chip& chip,
          const Modes& /*modes*/) {
  return access_cost(op.dst.space, chip);
}

}  // namespace cubesim::model

#include "cubesim/sim/check/clock.h"

namespace cubesim {

Snapshot join(const Snapshot& a, const Snapshot& b) {
  if (!a || !b) return a ? a : b;
  std::vector<PipeClock> both = *a;
  for (std::size_t core = 0; core < both.size(); ++core) join(both[core], (*b)[core]);
  if (both == *b) return b;
  if (both == *a) return a;
  return std::make_shared<const std::vector<PipeClock>>(std::move(both));
}

}  // namespace cubesim

#pragma once

#include <string>
#include <vector>

#include "cubesim/sim/check/findings.h"
#include "cubesim/sim/check/gm_touches.h"
#include "cubesim/sim/check/shadow.h"

namespace cubesim {

/// What the checkers of all cores share during one launch.
struct CheckScope {
  struct Core {
    CoreId id;
    const std::vector<std::string>* tile_names;  // by region
  };
  struct History {
    GmTouches reads;
    GmTouches writes;
  };

  /// "L1 [0x0, 0x200) of 'a[0]'", or "GM bytes [0, 64) of 'c'".
  std::string describe(int core, Space space, int region, const Range& bytes) const;

  const Chip& chip;
  const std::vector<GmRegion>& tensors;
  Findings& findings;
  std::vector<GmShadow*> shadows;  // by region
  std::vector<Core> cores{};
  std::vector<History> histories{};  // by region
  bool blocks_queue = false;         // there are more blocks than cores
};

}  // namespace cubesim

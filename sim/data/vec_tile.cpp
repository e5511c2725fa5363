#include "cubesim/sim/data/vec_tile.h"

#include <fmt/format.h>

namespace cubesim {

std::string to_string(const VecTile& tile) {
  return fmt::format("VecTile: {{{}}}; ", fmt::join(tile.extents, ", "));
}

}  // namespace cubesim

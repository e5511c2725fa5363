#include "cubesim/sim/check/scope.h"

namespace cubesim {

std::string CheckScope::describe(int core, Space space, int region, const Range& bytes) const {
  if (space == GM) {
    return fmt::format("GM bytes [{}, {}) of '{}'", bytes.begin, bytes.end(), tensors[region].name);
  }
  std::string text = fmt::format("{} [{:#x}, {:#x})", name(space), bytes.begin, bytes.end());
  const std::vector<std::string>& names = *cores[core].tile_names;
  if (region > 0 && region < std::ssize(names)) text += fmt::format(" of '{}'", names[region]);
  return text;
}

}  // namespace cubesim

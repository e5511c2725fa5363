#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "cubesim/sim/support/index.h"

namespace cubesim {

/// The tiling of an elementwise or reduction operand: an extent for each axis, outermost first.
/// The last tile along an axis may be short.
struct VecTile {
  bool valid() const {
    return !extents.empty() &&
           std::ranges::all_of(extents, [](Index extent) { return extent > 0; });
  }

  std::vector<Index> extents;
};

std::string to_string(const VecTile& tile);

}  // namespace cubesim

#pragma once

#include <optional>

#include "cubesim/sim/data/conv_tile.h"
#include "cubesim/sim/data/dist_tile.h"
#include "cubesim/sim/data/vec_tile.h"

namespace cubesim {

/// A tile of each kind; an operation reads its own. None is valid until it is set.
struct TileShape {
  void reset() { *this = {}; }
  /// The true m, k and n of a matmul whose operands' shapes no longer tell; nothing without three.
  std::optional<std::array<Index, 3>> matrix_extents() const {
    if (matrix_size.size() < 3) return std::nullopt;
    return std::array{matrix_size[0], matrix_size[1], matrix_size[2]};
  }

  VecTile vec{};
  CubeTile cube{};
  ConvTile conv{};
  DistTile dist{};
  std::vector<Index> matrix_size{};
};

/// The four tiles, one after another. The matrix size is never printed.
inline std::string to_string(const TileShape& shape) {
  return to_string(shape.vec) + to_string(shape.cube) + to_string(shape.conv) +
         to_string(shape.dist);
}

}  // namespace cubesim

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cubesim/sim/data/shape.h"

namespace cubesim {

struct TileIndex {
  Index matrix = 0;  // in the batch
  Index row = 0;
  Index col = 0;
  bool operator==(const TileIndex&) const = default;
};

/// The block swizzle: walks bands of `offset` tile rows (direction 0) or columns (direction 1),
/// to and fro, so that tiles in flight together share their operands.
struct Swizzle {
  Index offset = 1;
  Index direction = 0;

  TileIndex tile(Index task, Shape grid) const;
};

/// "swizzle3x0".
std::string to_string(const Swizzle& swizzle);

/// Which core gets which output tile: `linear`, `swizzle:OFFSET:DIRECTION` or `grid:RxC`.
struct TileOrder {
  enum class Kind { linear, swizzle, grid };
  /// The cores that it needs: any number, unless it is a grid.
  std::optional<Index> core_count() const;
  void check_cores(Index count) const;

  Kind kind = Kind::linear;
  Swizzle swizzle{};
  Shape cores{};  // of a grid
};

TileOrder parse_tile_order(std::string_view text);
std::string to_string(const TileOrder& order);

/// The tiles of one core, in the order in which it takes them.
class TileShare {
 public:
  /// Of `matrices` grids of tiles, shared among `cores`.
  TileShare(const TileOrder& order, Index matrices, Shape grid, Index core, Index cores);

  Index size() const { return size_; }
  TileIndex operator[](Index i) const;

 private:
  TileOrder order_;
  Shape grid_;
  Index core_;
  Index cores_;
  Span rows_;  // the core's block, in a grid order
  Span cols_;
  Index size_;
};

}  // namespace cubesim

#pragma once

#include <string>

#include "cubesim/sim/data/shape.h"

namespace cubesim {

/// The tiling of communication between chips: of a matrix, row by row, and of the list of ranks.
struct DistTile {
  /// `count` pieces of `size`, and then one of `tail` unless that is 0.
  struct Triple {
    static Triple covering(Index extent, Index size) {
      return {size, extent / size, extent % size};
    }
    bool operator==(const Triple&) const = default;

    Index extent() const { return size * count + tail; }
    Index pieces() const { return count + (tail > 0 ? 1 : 0); }
    Span operator[](Index i) const { return {i * size, i < count ? size : tail}; }
    bool valid() const { return size > 0 && count >= 0 && tail >= 0 && extent() > 0; }

    Index size = 0;
    Index count = 0;
    Index tail = 0;
  };
  static constexpr Index kNoRank = 32767;

  bool operator==(const DistTile&) const = default;
  bool valid() const;
  /// Refuses a tile that is not valid, or does not cover these exactly.
  void check(Shape matrix, Index ranks) const;

  Triple row;
  Triple col;
  Triple rank;
  Index rank_id = kNoRank;
};

std::string to_string(const DistTile& tile);

}  // namespace cubesim

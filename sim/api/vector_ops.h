#pragma once

// The vector unit on whole tiles in UB, destination first. These handle tails, masks and long runs
// of repeats, and put barriers between dependent operations on chips that need them.
//
//     reducer.max(peak, x);
//     vec::sub(x, x, peak);
//     vec::exp(x, x);
//     reducer.sum(total, x);
//     vec::div(x, x, total);

#include "cubesim/sim/api/tile.h"

namespace cubesim::vec {

using Source = const TileView<UB>&;

/// A tile or a view to write. It takes the shape of the first source, and may be a source itself.
struct Target {
  Target(TileView<UB>& tile) : tile(tile) {}
  Target(TileView<UB>&& view) : tile(view) {}
  TileView<UB>& tile;
};

/// A second operand: a tile of the same shape, one row for all rows, one value for each row, or a
/// number.
struct Other {
  Other(Source tile) : tile(&tile) {}
  Other(double number) : number(number) {}
  const TileView<UB>* tile = nullptr;
  double number = 0;
};

/// Any operation of the table, with the operands that it reads.
void apply(VOp op, Target dst, Source a, const TileView<UB>* b = nullptr, double scalar = 0,
           Where where = {});

void add(Target dst, Source a, Other b, Where where = {});
void sub(Target dst, Source a, Other b, Where where = {});
void mul(Target dst, Source a, Other b, Where where = {});
void max(Target dst, Source a, Other b, Where where = {});
void min(Target dst, Source a, Other b, Where where = {});
inline void div(Target dst, Source a, Source b, Where where = {}) {
  apply(VOp::div, dst, a, &b, 0, where);
}
inline void exp(Target dst, Source a, Where where = {}) {
  apply(VOp::exp, dst, a, nullptr, 0, where);
}
inline void ln(Target dst, Source a, Where where = {}) {
  apply(VOp::ln, dst, a, nullptr, 0, where);
}
inline void sqrt(Target dst, Source a, Where where = {}) {
  apply(VOp::sqrt, dst, a, nullptr, 0, where);
}
inline void abs(Target dst, Source a, Where where = {}) {
  apply(VOp::abs, dst, a, nullptr, 0, where);
}
inline void relu(Target dst, Source a, Where where = {}) {
  apply(VOp::relu, dst, a, nullptr, 0, where);
}

/// Converts to the destination's dtype, or copies if that is the same.
void convert(Target dst, Source src, Rounding rounding = Rounding::nearest_even, Where where = {});
/// Sets what the tile holds to one value; all of its capacity, if it holds nothing yet.
void fill(Target dst, double value, Where where = {});
/// Sets the elements whose column is greater than their row + `diagonal`.
void fill_above_diagonal(Target dst, Index diagonal, double value, Where where = {});
/// The destination's capacity must hold the result with both extents rounded up to 16.
void transpose(Target dst, Source src, Where where = {});

/// Reduces each row of a tile, with scratch of its own. The result needs Capacity::per_row, and can
/// be the second operand of any operation.
class RowReducer {
 public:
  RowReducer(Core& core, std::string_view name, DType dtype, Index max_rows, Where where = {});
  static Index bytes(Index max_rows) {
    return max_rows * kRepeatBytes + round_up(max_rows * 4, kBlockBytes);
  }

  void sum(Target dst, Source src, Where where = {}) {
    reduce(Reduce::Kind::sum, dst.tile, src, where);
  }
  void max(Target dst, Source src, Where where = {}) {
    reduce(Reduce::Kind::max, dst.tile, src, where);
  }
  void min(Target dst, Source src, Where where = {}) {
    reduce(Reduce::Kind::min, dst.tile, src, where);
  }

 private:
  void reduce(Reduce::Kind kind, TileView<UB>& dst, Source src, Where where);
  void fold(VOp op, Source src, Where where);

  Tile<UB> folded_;   // each row, down to one repeat
  Tile<UB> results_;  // dense
};

}  // namespace cubesim::vec

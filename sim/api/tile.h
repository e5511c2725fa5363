#pragma once

#include <string_view>

#include "cubesim/sim/api/core.h"

namespace cubesim {

/// How much a tile can hold: a matrix, or one row of `length` elements.
struct Capacity {
  Capacity(Index rows, Index cols) : shape{rows, cols} {}
  Capacity(Shape shape) : shape(shape) {}
  static Capacity line(Index length) {
    Capacity capacity(1, length);
    capacity.is_line = true;
    return capacity;
  }

  /// In UB: one value for each row, as RowReducer makes them.
  static Capacity per_row(Index rows) { return {round_up(rows, kRepeatBlocks), 1}; }
  /// In UB: with a spare block after each row, so that a column does not fall into one bank group.
  Capacity skewed() const {
    Capacity capacity = *this;
    capacity.skew = 1;
    return capacity;
  }

  /// In the cube's buffers, a matrix's extents are rounded up to 16 (32 for 1-byte types).
  Index bytes(Space space, DType dtype) const;

  Shape shape;
  bool is_line = false;
  Index skew = 0;
};

/// What is in a tile: its place, its valid extent and its layout. The operation that fills a tile
/// sets the last two. It owns nothing, and is cheap to copy.
struct TileState {
  Core* core;
  Address address;
  DType dtype;
  Capacity capacity;
  Shape shape{};            // the valid extent
  Index pitch = 0;          // rows from one group of columns to the next; in UB, blocks in a row
  bool transposed = false;  // in L1: the fractals hold the transpose, as from a column-major source
  bool k_padded_to_16 = false;  // in L0A
  bool per_row = false;         // in UB: one column, with each value repeated through its block
  bool is_view = false;         // it keeps the pitch of the tile that it is part of

  /// Says what the tile holds, when instructions or another core have filled it.
  void holds(Shape extent, Where where = {});

  /// A part of the valid extent, or of the capacity of an L0C tile that is still empty.
  TileState part(Span rows, Span cols, Where where) const;
};

template <Space S>
struct TileView : TileState {
  TileView(const TileState& state) : TileState(state) {}
  /// A part of the tile. Its columns, as stored, must start on a 32 B block.
  TileView view(Span rows, Span cols, Where where = {}) const requires(S == L1 || S == UB) {
    return {part(rows, cols, where)};
  }

  /// Room for one more result in a wide accumulator: `cols` columns from a multiple of 16.
  TileView columns(Span cols, Where where = {}) const requires(S == L0C) {
    return {part({0, capacity.shape.rows}, cols, where)};
  }

  /// The first rows and columns of what the tile holds.
  TileView corner(Shape extent) const requires(S == L0C) {
    TileView result = *this;
    result.shape = {std::min(extent.rows, shape.rows), std::min(extent.cols, shape.cols)};
    return result;
  }
};

/// A byte offset in a buffer, for a tile that is placed by hand.
struct At {
  Index offset;
};

// The untyped halves of Tile.
TileState place_tile(Core& core, Space space, std::string_view name, DType dtype, Capacity capacity,
                     std::optional<Index> offset, Where where);
TileState alias_tile(const TileState& tile, std::string_view name, DType dtype, Capacity capacity,
                     Where where);
void print_tile(const TileState& tile, Pipe writer, Where where);

/// Named bytes of buffer `S`, held until the end of its scope. They start out unwritten.
template <Space S>
class Tile : public TileView<S> {
 public:
  Tile(Core& core, std::string_view name, DType dtype, Capacity capacity, Where where = {})
      : TileView<S>{place_tile(core, S, name, dtype, capacity, std::nullopt, where)} {}
  Tile(Core& core, std::string_view name, DType dtype, Capacity capacity, At at, Where where = {})
      : TileView<S>{place_tile(core, S, name, dtype, capacity, at.offset, where)} {}
  Tile(Tile&& other) noexcept : TileView<S>(other), owns_(std::exchange(other.owns_, false)) {}
  Tile& operator=(Tile&&) = delete;
  ~Tile() {
    if (owns_) this->core->buffers().remove(this->address);
  }

  /// The same bytes under another name, type and capacity.
  TileView<S> alias(std::string_view name, DType dtype, Capacity capacity, Where where = {}) const {
    return {alias_tile(*this, name, dtype, capacity, where)};
  }

 private:
  bool owns_ = true;
};

/// Prints the valid extent to standard error, as it is once the work given so far to `writer` has
/// run. It changes neither the timing nor the checks.
template <Space S>
void print(const TileView<S>& tile,
           Pipe writer = S == L0C ? Pipe::M : pipe_between(S == L1 || S == UB ? GM : L1, S),
           Where where = {}) {
  print_tile(tile, writer, where);
}

}  // namespace cubesim

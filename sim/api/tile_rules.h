#pragma once

// The checks that the tile operations share.

#include "cubesim/sim/api/global.h"
#include "cubesim/sim/api/tile.h"

namespace cubesim {

inline const std::string& name_of(const TileState& tile) {
  return tile.core->buffers().names()[tile.address.region];
}

template <class... Args>
[[noreturn, gnu::cold]] void misuse(const TileState& tile, Where where,
                                    fmt::format_string<Args...> message, Args&&... args) {
  tile.core->fail(fmt::format(message, std::forward<Args>(args)...), where);
}

inline void require_dtype(const TileState& tile, DType dtype, Where where) {
  if (tile.dtype != dtype) {
    misuse(tile, where, "'{}' holds {}, but {} is needed here", name_of(tile), name(tile.dtype),
           name(dtype));
  }
}

/// Makes `shape` the tile's valid extent.
inline void take_shape(TileState& tile, Shape shape, Where where) {
  const Shape room = tile.capacity.shape;
  if (shape.rows > room.rows || shape.cols > room.cols) {
    misuse(tile, where, "{} x {} does not fit '{}', whose capacity is {} x {}", shape.rows,
           shape.cols, name_of(tile), room.rows, room.cols);
  }
  tile.shape = shape;
}

inline void require_filled(const TileState& tile, Where where) {
  if (tile.pitch == 0) misuse(tile, where, "nothing has been put in '{}' yet", name_of(tile));
}

inline void require_same_shape(const TileState& a, const TileState& b, Where where) {
  require_filled(a, where);
  require_filled(b, where);
  if (a.shape != b.shape) {
    misuse(a, where, "'{}' holds {} x {}, but '{}' holds {} x {}", name_of(a), a.shape.rows,
           a.shape.cols, name_of(b), b.shape.rows, b.shape.cols);
  }
}

inline void require_inside(const TileState& tile, const Global& view, Where where) {
  const Span rows = view.rows();
  const Span cols = view.cols();
  const Layout& layout = view.layout();
  if ((rows.begin | rows.size | cols.begin | cols.size) < 0 || rows.end() > layout.rows.extent ||
      cols.end() > layout.cols.extent) {
    misuse(tile, where,
           "rows [{}, {}) and columns [{}, {}) are not inside the {} x {} matrix in GM", rows.begin,
           rows.end(), cols.begin, cols.end(), layout.rows.extent, layout.cols.extent);
  }
}

/// Requires a view that a whole tile can be stored to.
inline void require_target(const TileState& tile, const Global& view, Where where) {
  require_filled(tile, where);
  require_inside(tile, view, where);
  if (view.shape() != tile.shape) {
    misuse(tile, where, "'{}' holds {} x {}, but the view of GM is {} x {}", name_of(tile),
           tile.shape.rows, tile.shape.cols, view.shape().rows, view.shape().cols);
  }
}

}  // namespace cubesim

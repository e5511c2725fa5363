#pragma once

// Packing reorders a row-major matrix for a matmul's micro-kernel: it cuts the matrix into tiles,
// and each tile into strips. It is a permutation, and never pads.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cubesim/sim/data/shape.h"

namespace cubesim {

enum class PackFormat : std::uint8_t {
  k4m4,  // for each strip of rows, each strip of columns, row by row
  kn4,   // each strip of columns, row by row over the tile's height
};
inline std::vector<std::string> pack_format_names() { return {"k4m4", "kn4"}; }

/// Cuts each tile so far into BalancedCuts along one axis.
struct TilingStep {
  Index axis = 0;  // 0 cuts rows, 1 cuts columns
  Index size = 1;
  bool reverse = false;  // the pieces come last to first
};
using Tiling = std::vector<TilingStep>;

/// Reads `0:8,1:16:reverse`, outermost step first; or `none`.
Tiling parse_tiling(std::string_view text);

/// Neighbouring strips of one width.
struct Strips {
  Index begin;
  Index width;
  Index count;
};

/// A part of a tile that is a grid of equal rectangles. Those of one band follow each other in the
/// packed stream, each row by row.
struct Panel {
  Strips bands;      // its rows in the matrix
  Strips strips;     // its columns
  Index offset;      // of its first element in the stream
  Index band_pitch;  // from one band to the next in the stream
};

/// The packed order of a matrix of one shape.
class Packing {
 public:
  /// Refuses an empty matrix, a vector length other than 4, 8, 12 or 16, and a bad step.
  Packing(Shape shape, PackFormat format, Index vector_len = 4, Tiling tiling = {});

  /// These two visit in the order of the stream.
  void for_each_tile(const std::function<void(Span rows, Span cols)>& visit) const;
  void for_each_panel(const std::function<void(const Panel&)>& visit) const;

  /// Visits Strips: as many of the vector length as fit, then the remainder, widest first.
  template <class Visit>
  void for_each_strips(Span span, Visit visit) const {
    Index begin = span.begin;
    for (Index width = vector_len_; begin < span.end(); width = width == 12 ? 4 : width / 2) {
      const Index count = (span.end() - begin) / width;
      if (count > 0) visit(Strips{begin, width, count});
      begin += count * width;
    }
  }

  /// The two buffers must not overlap.
  void pack(std::byte* stream, const std::byte* matrix, Index element_bytes) const;
  void unpack(std::byte* matrix, const std::byte* stream, Index element_bytes) const;

 private:
  void cut(std::size_t depth, Span rows, Span cols,
           const std::function<void(Span, Span)>& visit) const;

  Shape shape_;
  PackFormat format_;
  Index vector_len_;
  Tiling tiling_;
};

}  // namespace cubesim

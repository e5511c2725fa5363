#pragma once

#include <string>
#include <string_view>

#include "cubesim/sim/data/dtype.h"
#include "cubesim/sim/data/shape.h"

namespace cubesim {

/// In the fractal names the small letter is the order inside a fractal and the capital is the
/// order of the fractals: z by rows, n by columns.
enum class LayoutKind : std::uint8_t {
  row,
  column,
  zN,
  nZ,
  zZ,
  nN,
  padding_row_major,
  padding_column_major,
};

std::string_view name(LayoutKind kind);
LayoutKind parse_layout(std::string_view text);

/// The layout in which the transpose has the same bytes.
constexpr LayoutKind transposed(LayoutKind kind) {
  return static_cast<LayoutKind>(static_cast<int>(kind) ^ 1);
}
/// Whether neighbours in a column, and not in a row, are neighbours in memory.
constexpr bool is_column_major(LayoutKind kind) { return (static_cast<int>(kind) & 1) != 0; }
constexpr bool is_fractal(LayoutKind kind) {
  return kind >= LayoutKind::zN && kind <= LayoutKind::nN;
}
constexpr bool is_padding(LayoutKind kind) { return kind >= LayoutKind::padding_row_major; }

/// How an operand is stored: `fp16:row`, or `fp16:padding_row_major:128x64` with a block.
struct Format {
  DType dtype = DType::fp16;
  LayoutKind layout = LayoutKind::row;
  Shape block{};  // of the padding layouts; 16 x 16 when it is not set

  bool operator==(const Format&) const = default;
};

Format parse_format(std::string_view text);
std::string to_string(const Format& format);

/// Where the indices of one axis lie, in elements.
struct Axis {
  Index extent;
  Index block;
  Index inner;  // the stride inside a block
  Index outer;  // the stride between blocks

  Index offset(Index i) const {
    return i < block ? i * inner : i % block * inner + i / block * outer;
  }
  Index padded() const { return round_up(extent, block); }
  /// The index along this axis of the element at `offset`; past the extent, it is padding.
  Index index_at(Index offset) const {
    return offset / outer % ceil_div(extent, block) * block + offset / inner % block;
  }
  /// How many indices from `i` on are evenly spaced by `inner`.
  Index run(Index i) const { return outer == block * inner ? extent - i : block - i % block; }

  /// Calls `visit` with the longest evenly spaced pieces of `span`.
  template <class Visit>
  void for_each_run(Span span, Visit visit) const {
    for (Index i = span.begin, size = 0; i < span.end(); i += size) {
      size = std::min(run(i), span.end() - i);
      visit(Span{i, size});
    }
  }
};

/// Where each element of a matrix lies.
struct Layout {
  Layout(const Format& format, Shape shape);

  Index offset(Index i, Index j) const { return rows.offset(i) + cols.offset(j); }
  /// The stored elements, padding included.
  Index elements() const { return rows.padded() * cols.padded(); }
  Layout transposed() const;

  LayoutKind kind;
  Axis rows{};
  Axis cols{};
};

}  // namespace cubesim

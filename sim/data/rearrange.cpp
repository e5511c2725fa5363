#include "cubesim/sim/data/rearrange.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "cubesim/sim/data/copy.h"
#include "cubesim/sim/support/pages.h"

namespace cubesim {
namespace {

constexpr Index kLineBytes = 64;
constexpr Index kStageBytes = 256 << 10;  // gives the memory runs of 512 B or more, both ways
constexpr Index kMaxStreams = 16;         // rows that the host's prefetcher follows at once

// `bytes` is a constant for the usual cells, which makes each copy a move or two.
template <class Bytes>
void transpose_by_copies(std::byte* dst, Index dst_pitch, const std::byte* src, Index src_pitch,
                         Shape cells, Bytes bytes) {
  constexpr Index kRows = 4;
  Index i = 0;
  // Short rows of wide cells are read one after the other, which the prefetcher follows best.
  const bool in_groups = cells.cols > kMaxStreams || bytes < kLineBytes / 2;
  for (; in_groups && i + kRows <= cells.rows; i += kRows) {
    for (Index j = 0; j < cells.cols; ++j) {
      for (Index row = i; row < i + kRows; ++row)
        std::memcpy(dst + j * dst_pitch + row * bytes, src + row * src_pitch + j * bytes, bytes);
    }
  }
  for (; i < cells.rows; ++i) {
    for (Index j = 0; j < cells.cols; ++j)
      std::memcpy(dst + j * dst_pitch + i * bytes, src + i * src_pitch + j * bytes, bytes);
  }
}

void transpose_directly(std::byte* dst, Index dst_pitch, const std::byte* src, Index src_pitch,
                        Shape cells, Index cell_bytes) {
  const auto by_copies = [&](auto bytes) {
    transpose_by_copies(dst, dst_pitch, src, src_pitch, cells, bytes);
  };
  switch (cell_bytes) {
    case 1:
    case 2:
    case 4:
    case 8: return transpose(dst, dst_pitch, src, src_pitch, cells, cell_bytes);
    case 12: return by_copies(std::integral_constant<Index, 12>{});
    case 16: return by_copies(std::integral_constant<Index, 16>{});
    case 24: return by_copies(std::integral_constant<Index, 24>{});
    case 32: return by_copies(std::integral_constant<Index, 32>{});
    case 48: return by_copies(std::integral_constant<Index, 48>{});
    case 64: return by_copies(std::integral_constant<Index, 64>{});
    default: return by_copies(cell_bytes);
  }
}

// stream_rows() passes the caches only with whole lines. So rows that start at the same place in a
// line go together, and their ragged ends apart.
void write_rows(std::byte* dst, Index dst_pitch, const std::byte* src, Index src_pitch, Index rows,
                Index bytes) {
  constexpr Index kMaxPeriod = 16;  // Each group ends with a fence, which a few rows do not repay.
  const Index period = kLineBytes / std::gcd(dst_pitch, kLineBytes);
  if (bytes < 4 * kLineBytes || period > kMaxPeriod)
    return stream_rows(dst, dst_pitch, src, src_pitch, rows, bytes);
  for (Index first = 0; first < std::min(period, rows); ++first) {
    std::byte* to = dst + first * dst_pitch;
    const auto write = [&](auto copy, Index begin, Index end) {
      if (begin == end) return;
      copy(to + begin, period * dst_pitch, src + first * src_pitch + begin, period * src_pitch,
           ceil_div(rows - first, period), end - begin);
    };
    const Index head = -reinterpret_cast<Index>(to) & (kLineBytes - 1);
    const Index tail = bytes - (bytes - head) % kLineBytes;
    write(copy_rows, 0, head);
    write(copy_rows, tail, bytes);
    write(stream_rows, head, tail);
  }
}

// A row-major block in the host's cache. Its rows are an odd number of lines apart, so that a
// column falls into every set of the cache.
struct Stage {
  Stage(Scratch& room, Shape cells, Index cell_bytes)
      : pitch((ceil_div(cells.cols * cell_bytes, kLineBytes) | 1) * kLineBytes),
        data(room.get(cells.rows * pitch)) {}
  Index pitch;
  std::byte* data;
};

// The room for a block as it is read, and as it is written.
thread_local Scratch read_room;
thread_local Scratch write_room;

// A block that has long rows both before and after it is transposed.
Shape square_block(Index cell_bytes) {
  const Index cells = kStageBytes / cell_bytes;
  const auto side = static_cast<Index>(std::bit_floor(static_cast<std::size_t>(std::sqrt(cells))));
  return {side, static_cast<Index>(std::bit_floor(static_cast<std::size_t>(cells / side)))};
}

// Visits a block of a row-major layout as grids of cells, each cell a row of one of the layout's
// blocks: visit(offset in the layout, place in the block, cells, cell width).
template <class Visit>
void for_each_grid(const Layout& layout, Span rows, Span cols, Visit visit) {
  layout.rows.for_each_run(rows, [&](Span run) {
    for (Index col = cols.begin; col < cols.end();) {
      const Index width = std::min(layout.cols.run(col), cols.end() - col);
      const Index count = width == layout.cols.block ? (cols.end() - col) / width : 1;
      visit(layout.offset(run.begin, col), Shape{run.begin - rows.begin, col - cols.begin},
            Shape{run.size, count}, width);
      col += count * width;
    }
  });
}

void read_block(const Stage& stage, const std::byte* src, const Layout& layout, Span rows,
                Span cols, Index size) {
  for_each_grid(layout, rows, cols, [&](Index offset, Shape at, Shape cells, Index width) {
    std::byte* to = stage.data + at.rows * stage.pitch + at.cols * size;
    const std::byte* from = src + offset * size;
    if (cells.cols == 1)
      return copy_rows(to, stage.pitch, from, layout.rows.inner * size, cells.rows, width * size);
    transpose_directly(to, stage.pitch, from, layout.cols.outer * size, cells.transposed(),
                       width * size);
  });
}

void write_block(std::byte* dst, const Layout& layout, Span rows, Span cols, const Stage& stage,
                 Index size) {
  for_each_grid(layout, rows, cols, [&](Index offset, Shape at, Shape cells, Index width) {
    std::byte* to = dst + offset * size;
    const std::byte* from = stage.data + at.rows * stage.pitch + at.cols * size;
    if (cells.cols == 1)
      return write_rows(to, layout.rows.inner * size, from, stage.pitch, cells.rows, width * size);
    // The cells are put in order in the cache, so that whole lines go to memory.
    thread_local Scratch room;
    const Stage ordered(room, cells.transposed(), width * size);
    transpose_directly(ordered.data, ordered.pitch, from, stage.pitch, cells, width * size);
    write_rows(to, layout.cols.outer * size, ordered.data, ordered.pitch, cells.cols,
               cells.rows * width * size);
  });
}

}  // namespace

void transpose_cells(std::byte* dst, Index dst_pitch, const std::byte* src, Index src_pitch,
                     Shape cells, Index cell_bytes) {
  if (std::min(cells.rows, cells.cols) <= kMaxStreams || cell_bytes > kStageBytes)
    return transpose_directly(dst, dst_pitch, src, src_pitch, cells, cell_bytes);
  const Shape block = square_block(cell_bytes);
  const Stage read(read_room, block, cell_bytes);
  const Stage turned(write_room, block.transposed(), cell_bytes);
  for (const Span rows : Cuts(cells.rows, block.rows)) {
    for (const Span cols : Cuts(cells.cols, block.cols)) {
      copy_rows(read.data, read.pitch, src + rows.begin * src_pitch + cols.begin * cell_bytes,
                src_pitch, rows.size, cols.size * cell_bytes);
      transpose_directly(turned.data, turned.pitch, read.data, read.pitch, {rows.size, cols.size},
                         cell_bytes);
      write_rows(dst + cols.begin * dst_pitch + rows.begin * cell_bytes, dst_pitch, turned.data,
                 turned.pitch, cols.size, rows.size * cell_bytes);
    }
  }
}

void relayout(std::byte* dst, const Layout& to, const std::byte* src, const Layout& from,
              Index element_bytes) {
  const bool mirrored = is_column_major(from.kind);
  const bool turns = mirrored != is_column_major(to.kind);
  const Layout source = mirrored ? from.transposed() : from;
  const Layout target = is_column_major(to.kind) ? to.transposed() : to;
  constexpr Index kBandRows = 32;
  const Shape block = turns ? square_block(element_bytes)
                            : Shape{kBandRows, kStageBytes / kBandRows / element_bytes};
  const Stage read(read_room, block, element_bytes);
  const Stage turned(write_room, block.transposed(), element_bytes);
  for (const Span down : Cuts(source.rows.extent, block.rows)) {
    for (const Span across : Cuts(source.cols.extent, block.cols)) {
      read_block(read, src, source, down, across, element_bytes);
      if (turns) {
        transpose_directly(turned.data, turned.pitch, read.data, read.pitch,
                           {down.size, across.size}, element_bytes);
        write_block(dst, target, across, down, turned, element_bytes);
      } else {
        write_block(dst, target, down, across, read, element_bytes);
      }
    }
  }
}

}  // namespace cubesim

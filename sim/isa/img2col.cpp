#include <cstring>

#include "cubesim/sim/isa/fractal_grid.h"
#include "cubesim/sim/isa/loads.h"

namespace cubesim {
namespace {

using Filter = Img2col::Filter;

bool is_plain(const Img2col& op) { return op.down == Filter{} && op.across == Filter{}; }
bool turns(const Img2col& op) { return op.transpose || op.dst.space == L0B; }

void check_filter(const Filter& filter, const Inspector& rules) {
  rules.field("the filter's size", filter.size, 1, 511);
  rules.field("the filter's stride", filter.stride, 1, 63);
  rules.field("the filter's dilation", filter.dilation, 1, 255);
  rules.field("the padding", filter.pad_before, 255);
  rules.field("the padding", filter.pad_after, 255);
}

void check_window(const Img2col& op) {
  const Shape matrix = is_plain(op)
                           ? Shape{op.height * op.width, op.channels}
                           : Shape{op.down.outputs(op.height) * op.across.outputs(op.width),
                                   op.channels * op.down.size * op.across.size};
  const Index m_end = op.m_start + op.m_extent;
  if (m_end > round_up(matrix.rows, kFractalRows) || op.k_start + op.k_extent > matrix.cols) {
    illegal("its window ends at ({}, {}), outside the expanded matrix of {} x {}", m_end,
            op.k_start + op.k_extent, matrix.rows, matrix.cols);
  }
  if (((op.k_start | op.k_extent | op.channels) & (c0(op.dtype) - 1)) != 0) {
    illegal("k_start {}, k_extent {} and channels {} must be multiples of {}", op.k_start,
            op.k_extent, op.channels, c0(op.dtype));
  }
  if (op.m_extent % kFractalRows != 0 && m_end < matrix.rows && size_of(op.dtype) != 4) {
    illegal("m_extent is {}, but must be a multiple of 16 inside the matrix", op.m_extent);
  }
}

// The destination, in fractals.
Shape written_shape(const Img2col& op) {
  if (!turns(op)) return {ceil_div(op.m_extent, kFractalRows), blocks_for(op.k_extent, op.dtype)};
  return {ceil_div(op.k_extent, kFractalRows),
          blocks_for(round_up(op.m_extent, kFractalRows), op.dtype)};
}

FractalGrid grid_of(const Img2col& op, const Chip& chip) {
  if (op.dst.space == L0B) return {1, written_shape(op).rows};
  if (chip.cube.l0a_layout == LayoutKind::zN) return {1, op.dst_stride};
  return {written_shape(op).cols, 1};
}

Index plain_rows(const Img2col& op) {
  return std::min(op.m_extent, op.height * op.width - op.m_start);
}
Index plain_offset(const Img2col& op) {
  return (blocks_for(op.k_start, op.dtype) * op.height * op.width + op.m_start) * kBlockBytes;
}

// Calls visit(rows of the window, block column, source offset) for each run of pixels that lie
// evenly spaced in the image. Padding is not visited.
template <class Visit>
void for_each_pixel_run(const Img2col& op, Visit visit) {
  const Index out_width = op.across.outputs(op.width);
  const Index m_end = std::min(op.m_start + op.m_extent, op.down.outputs(op.height) * out_width);
  const Index step = op.across.stride;
  for (Index group = 0; group < blocks_for(op.k_extent, op.dtype); ++group) {
    const Index tap = blocks_for(op.k_start, op.dtype) + group;
    const Index plane = tap / op.across.size / op.down.size;
    const Index dh = tap / op.across.size % op.down.size * op.down.dilation - op.down.pad_before;
    const Index dw = tap % op.across.size * op.across.dilation - op.across.pad_before;
    for (Index row = op.m_start / out_width; row * out_width < m_end; ++row) {
      const Index h = row * op.down.stride + dh;
      const Index first = std::max({op.m_start - row * out_width, ceil_div(-dw, step), Index{0}});
      const Index last =
          std::min({m_end - row * out_width, out_width, ceil_div(op.width - dw, step)});
      if (h < 0 || h >= op.height || first >= last) continue;
      visit(Span{row * out_width + first - op.m_start, last - first}, group,
            ((plane * op.height + h) * op.width + first * step + dw) * kBlockBytes);
    }
  }
}

}  // namespace

void inspect(const Img2col& op, Inspector& rules) {
  check_load_operands(op, rules);
  rules.field("height", op.height, 32767);
  rules.field("width", op.width, 32767);
  rules.field("channels", op.channels, 65535);
  rules.field("m_start", op.m_start, 32767);
  rules.field("k_start", op.k_start, 65535);
  rules.field("m_extent", op.m_extent, 65535);
  rules.field("k_extent", op.k_extent, 65535);
  rules.field("dst_stride", op.dst_stride, 65535);
  if (op.height * op.width * op.channels == 0 || op.m_extent * op.k_extent == 0) return;
  const bool plain = is_plain(op);
  if (!plain) {
    check_filter(op.down, rules);
    check_filter(op.across, rules);
  }
  check_window(op);
  if (turns(op) && size_of(op.dtype) == 1 && !rules.chip.mte.img2col_turns_int8) {
    illegal("on {} it cannot transpose {}; use load_transposed", rules.chip.name, name(op.dtype));
  }
  if (plain) {
    rules.reads(op.src + plain_offset(op), plain_rows(op) * kBlockBytes,
                blocks_for(op.k_extent, op.dtype), op.height * op.width * kBlockBytes);
  } else {
    for_each_pixel_run(op, [&](Span rows, Index /*group*/, Index offset) {
      rules.reads(op.src + offset, kBlockBytes, rows.size, op.across.stride * kBlockBytes);
    });
  }
  grid_of(op, rules.chip).declare(rules, op.dst, written_shape(op));
}

void move(const Img2col& op, const Ends& ends) {
  const FractalGrid grid = grid_of(op, ends.chip);
  const auto put = [&](Span rows, Index group, const std::byte* src, Index pitch) {
    if (turns(op))
      return grid.put_turned(ends.dst + op.dst.offset, rows, group, src, pitch, op.dtype);
    grid.put(ends.dst + op.dst.offset, rows, group, src, pitch);
  };
  const std::byte* image = ends.src + op.src.offset;
  const Index groups = blocks_for(op.k_extent, op.dtype);
  if (is_plain(op)) {
    for (Index group = 0; group < groups; ++group) {
      put({0, plain_rows(op)}, group,
          image + plain_offset(op) + group * op.height * op.width * kBlockBytes, kBlockBytes);
    }
    return;
  }
  std::array<std::byte, kBlockBytes> padding{};
  for (Index i = 0; i < kBlockBytes; i += size_of(op.dtype)) {
    std::memcpy(&padding[i], &op.pad_value, size_of(op.dtype));
  }
  for (Index group = 0; group < groups; ++group) put({0, op.m_extent}, group, padding.data(), 0);
  for_each_pixel_run(op, [&](Span rows, Index group, Index offset) {
    put(rows, group, image + offset, op.across.stride * kBlockBytes);
  });
}

}  // namespace cubesim

// Tile operations between GM and L1 or UB.

#include <cstring>

#include "cubesim/sim/api/tile_ops.h"
#include "cubesim/sim/api/tile_rules.h"

namespace cubesim {
namespace {

// `src` is rows of one band of fractals, or of all of them in zN.
void copy_fractal_rows(Core& core, Address dst, Index pitch, const Global& src, Where where) {
  const Index rows = src.shape().rows;
  const Index src_pitch = src.layout().cols.outer / c0(src.dtype());
  const bool gap_fits = src_pitch >= rows && src_pitch - rows <= BlockCopy::kMaxBlocks;
  for (const Span groups :
       Cuts(blocks_for(src.shape().cols, src.dtype()), gap_fits ? BlockCopy::kMaxBursts : 1)) {
    core.copy({.dst = dst + groups.begin * pitch * kBlockBytes,
               .src = src.address(0, groups.begin * c0(src.dtype())),
               .blocks = rows,
               .bursts = groups.size,
               .dst_gap = pitch - rows,
               .src_gap = gap_fits ? src_pitch - rows : 0},
              where);
  }
}

// `src` is row-major with one pitch.
void convert_rows(Core& core, Address dst, Index pitch, const Global& src, Where where) {
  const Index size = size_of(src.dtype());
  const Index words = size == 8 ? 2 : 1;  // Quant words travel as pairs of int32.
  const Index src_pitch = src.layout().rows.inner * words;
  const bool pitch_fits = src_pitch <= NdToNz::kMaxElements;
  constexpr Index kMaxCols = 16384;
  for (const Span rows : Cuts(src.shape().rows, pitch_fits ? NdToNz::kMaxRows : 1)) {
    for (const Span cols : Cuts(src.shape().cols, kMaxCols)) {
      core.nd_to_nz({.dst = dst + (cols.begin * size * pitch + rows.begin * kBlockBytes),
                     .src = src.address(rows.begin, cols.begin),
                     .dtype = size == 8 ? DType::int32 : src.dtype(),
                     .rows = rows.size,
                     .cols = cols.size * words,
                     .src_pitch = pitch_fits ? src_pitch : 1,
                     .dst_c0_stride = pitch},
                    where);
    }
  }
}

void copy_ub_rows(const TileState& tile, const Global& view, bool to_gm, Where where) {
  const Layout& layout = view.layout();
  if (tile.shape.rows * tile.shape.cols == 0) return;
  if ((layout.cols.inner != 1 && tile.shape.cols > 1) ||
      layout.cols.run(view.cols().begin) < tile.shape.cols ||
      layout.rows.run(view.rows().begin) < tile.shape.rows) {
    misuse(tile, where, "'{}' copies evenly spaced, dense rows, which this {} view does not have",
           name_of(tile), name(layout.kind));
  }
  const Index bytes = tile.shape.cols * size_of(tile.dtype);
  const Index gap = view.layout().rows.inner * size_of(tile.dtype) - bytes;
  const bool gap_fits = gap <= PaddedCopy::kMaxGap;
  const Index gm_gap = gap_fits ? gap : 0;
  const Index ub_gap = tile.pitch - ceil_div(bytes, kBlockBytes);
  for (const Span rows : Cuts(tile.shape.rows, gap_fits ? BlockCopy::kMaxBursts : 1)) {
    const Address gm = view.address(rows.begin, 0);
    const Address ub = tile.address + rows.begin * tile.pitch * kBlockBytes;
    tile.core->padded_copy({.dst = to_gm ? gm : ub,
                            .src = to_gm ? ub : gm,
                            .dtype = tile.dtype,
                            .bytes = bytes,
                            .bursts = rows.size,
                            .dst_gap = to_gm ? gm_gap : ub_gap,
                            .src_gap = to_gm ? ub_gap : gm_gap},
                           where);
  }
}

}  // namespace

void load(TileView<L1>& dst, const Global& src, Where where) {
  require_dtype(dst, src.dtype(), where);
  require_inside(dst, src, where);
  take_shape(dst, src.shape(), where);
  dst.core->prepare_tile_operation();
  dst.transposed = is_column_major(src.layout().kind);
  const Global stored = dst.transposed ? src.transposed() : src;
  const Layout& layout = stored.layout();
  const Index width = c0(dst.dtype);
  if (dst.capacity.is_line && dst.transposed)
    misuse(dst, where, "the line '{}' needs a row-major source", name_of(dst));
  const Index granule = dst.capacity.is_line ? 1 : cube_granule(dst.dtype);
  dst.pitch = (std::max<Index>(stored.shape().rows, 1) + granule - 1) & -granule;

  const auto require_whole_blocks = [&](Index col) {
    if ((col & (width - 1)) == 0) return;
    misuse(dst, where,
           "loading '{}' would cut a 32 B block of its {} source at element {}; cut at a multiple "
           "of {}",
           name_of(dst), name(src.layout().kind), col, width);
  };
  layout.rows.for_each_run(stored.rows(), [&](Span absolute_rows) {
    const Span rows = absolute_rows.within(stored.rows());
    const Address first = dst.address + rows.begin * kBlockBytes;
    if (is_fractal(layout.kind)) {
      require_whole_blocks(stored.cols().begin);
      return copy_fractal_rows(*dst.core, first, dst.pitch,
                               stored.block(rows, {0, stored.shape().cols}), where);
    }
    layout.cols.for_each_run(stored.cols(), [&](Span absolute_cols) {
      const Span cols = absolute_cols.within(stored.cols());
      require_whole_blocks(cols.begin);
      convert_rows(*dst.core, first + cols.begin * size_of(dst.dtype) * dst.pitch, dst.pitch,
                   stored.block(rows, cols), where);
    });
  });
}

void load(TileView<UB>& dst, const Global& src, Where where) {
  require_dtype(dst, src.dtype(), where);
  require_inside(dst, src, where);
  dst.holds(src.shape(), where);
  copy_ub_rows(dst, src, false, where);
}

void store(const Global& dst, const TileView<UB>& src, Where where) {
  require_dtype(src, dst.dtype(), where);
  require_target(src, dst, where);
  copy_ub_rows(src, dst, true, where);
}

void store(const TileView<L1>& dst, const TileView<UB>& src, Where where) {
  require_dtype(dst, src.dtype, where);
  require_same_shape(dst, src, where);
  if (dst.transposed)
    misuse(dst, where, "'{}' holds a transpose, so rows cannot be copied into it", name_of(dst));
  for (const Span rows : Cuts(src.shape.rows, BlockCopy::kMaxBursts)) {
    for (Index group = 0; group < blocks_for(src.shape.cols, src.dtype); ++group) {
      src.core->copy({.dst = dst.address + (group * dst.pitch + rows.begin) * kBlockBytes,
                      .src = src.address + (rows.begin * src.pitch + group) * kBlockBytes,
                      .blocks = 1,
                      .bursts = rows.size,
                      .src_gap = src.pitch - 1},
                     where);
    }
  }
}

void fill(TileView<L1>& dst, float value, Where where) {
  const std::array values{value, value, value, value};
  std::array<std::uint32_t, 4> pattern{};
  narrow(pattern.data(), dst.dtype, values.data(), values.size());
  dst.holds(dst.capacity.shape, where);
  for (const Span blocks : Cuts(dst.capacity.bytes(L1, dst.dtype) / kBlockBytes, Fill::kMaxUnits)) {
    dst.core->fill({.dst = dst.address + blocks.begin * kBlockBytes,
                    .units = blocks.size,
                    .pattern = pattern[0]},
                   where);
  }
}

}  // namespace cubesim

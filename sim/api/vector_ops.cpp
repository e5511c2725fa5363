#include "cubesim/sim/api/vector_ops.h"

#include "cubesim/sim/api/vector_issuer.h"
#include "cubesim/sim/isa/vector_table.h"

namespace cubesim::vec {
namespace {

// How an operand moves through the destination's rows and columns.
struct Walk {
  Walk(const TileState& tile, const TileState& dst)
      : address(tile.address),
        size(size_of(tile.dtype)),
        pitch(tile.shape.rows < dst.shape.rows ? 0 : tile.pitch),
        stays(tile.per_row && !dst.per_row) {}

  Strided at(Index row, Index col, Index repeat_stride) const {
    return {address + (row * pitch * kBlockBytes + (stays ? 0 : col * size)), stays ? 0 : 1,
            repeat_stride};
  }

  Address address;
  Index size;
  Index pitch;
  bool stays;  // along a row
};

// An operation may take several instructions, and the chip checks only within each.
void require_apart(const TileState& dst, const TileState& src, Where where) {
  if (overlap(bytes_of(dst), bytes_of(src))) {
    misuse(dst, where,
           "the destination '{}' overlaps a source, and would overwrite elements that are still to "
           "be read; use another tile",
           name_of(dst));
  }
}

bool lies_on(const TileState& dst, const TileState& src) {
  return dst.address.offset == src.address.offset && dst.shape == src.shape &&
         size_of(dst.dtype) == size_of(src.dtype) &&
         (dst.pitch == src.pitch || dst.shape.rows == 1);
}

using Operands = std::array<Strided, 3>;

// Covers the destination with as few instructions as it can: as one run if every operand is dense,
// else with repeats along each row, or down each band of columns.
template <class Issue>
void cover(const TileState& dst, const TileState& a, const TileState& b, Where where, Issue issue) {
  if (dst.shape.rows * dst.shape.cols == 0) return;
  for (const TileState* source : {&a, &b}) {
    if (!lies_on(dst, *source)) require_apart(dst, *source, where);
  }
  const Issuer issuer(*dst.core, where);
  issuer.will_touch({bytes_of(a), bytes_of(b)}, bytes_of(dst));
  const std::array walks{Walk(dst, dst), Walk(a, dst), Walk(b, dst)};
  const DType widest = size_of(dst.dtype) > size_of(a.dtype) ? dst.dtype : a.dtype;
  const Index width = lanes_of(widest);
  Shape shape{dst.shape.rows, dst.per_row ? c0(dst.dtype) : dst.shape.cols};
  if (std::ranges::all_of(walks, [&](const Walk& walk) {
        return !walk.stays && walk.pitch * kBlockBytes == shape.cols * walk.size;
      })) {
    shape = {1, shape.rows * shape.cols};
  }
  const auto emit = [&](Index row, Index col, Index repeats, bool down) {
    Operands operands;
    std::ranges::transform(walks, operands.begin(), [&](const Walk& walk) {
      return walk.at(row, col,
                     down         ? walk.pitch
                     : walk.stays ? 0
                                  : width * walk.size / kBlockBytes);
    });
    issue(operands, repeats);
  };

  const Cuts runs(shape.cols / width, kMaxRepeats);
  const Cuts bands(shape.rows, std::ranges::all_of(
                                   walks, [](const Walk& walk) { return walk.pitch <= kMaxStride; })
                                   ? kMaxRepeats
                                   : 1);
  const auto go_down = [&](Span cols) {
    issuer.use_lanes(cols.size, widest);
    for (const Span rows : bands) emit(rows.begin, cols.begin, rows.size, rows.size > 1);
  };
  const Index whole = shape.cols / width * width;
  if (shape.rows * runs.size() < bands.size() * (whole / width)) {
    issuer.use_lanes(width, widest);
    for (Index row = 0; row < shape.rows; ++row) {
      for (const Span repeats : runs) emit(row, repeats.begin * width, repeats.size, false);
    }
  } else {
    for (const Span cols : Cuts(whole, width)) go_down(cols);
  }
  if (whole < shape.cols) go_down({whole, shape.cols - whole});
  issuer.finish();
}

void take_shape_of(TileState& dst, const TileState& src, bool per_row, Where where) {
  require_filled(src, where);
  const bool is_in_place =
      dst.address.offset == src.address.offset && dst.shape == src.shape && dst.dtype == src.dtype;
  const Index pitch = src.pitch;
  dst.holds(src.shape, where);
  if (is_in_place) dst.pitch = pitch;
  dst.per_row = per_row;
}

void binary(VOp with_tile, VOp with_number, Target dst, Source a, Other b, Where where) {
  apply(b.tile != nullptr ? with_tile : with_number, dst, a, b.tile, b.number, where);
}

}  // namespace

void apply(VOp op, Target dst, Source a, const TileView<UB>* b, double scalar, Where where) {
  // Copies, since the destination may be one of them and is about to change.
  const TileState first = a;
  const TileState second = b != nullptr ? *b : a;
  if (info(op).reads(VectorOpInfo::kB) != (b != nullptr)) {
    misuse(first, where, "{} takes {}", info(op).name, b != nullptr ? "one tile" : "two tiles");
  }
  require_dtype(dst.tile, first.dtype, where);
  require_dtype(second, first.dtype, where);
  const bool is_one_row = second.shape == Shape{1, first.shape.cols};
  const bool is_per_row = second.per_row && second.shape.rows == first.shape.rows;
  if (!is_one_row && !is_per_row) require_same_shape(first, second, where);
  if (info(op).reads(VectorOpInfo::kDst)) require_same_shape(dst.tile, first, where);
  take_shape_of(dst.tile, first, first.per_row && second.per_row, where);
  cover(dst.tile, first, second, where, [&](const Operands& at, Index repeats) {
    first.core->vector({.op = op,
                        .dtype = first.dtype,
                        .dst = at[0],
                        .a = at[1],
                        .b = at[2],
                        .scalar = scalar,
                        .repeats = repeats},
                       where);
  });
}

void add(Target dst, Source a, Other b, Where where) {
  binary(VOp::add, VOp::adds, dst, a, b, where);
}
void mul(Target dst, Source a, Other b, Where where) {
  binary(VOp::mul, VOp::muls, dst, a, b, where);
}
void max(Target dst, Source a, Other b, Where where) {
  binary(VOp::max, VOp::maxs, dst, a, b, where);
}
void min(Target dst, Source a, Other b, Where where) {
  binary(VOp::min, VOp::mins, dst, a, b, where);
}
void sub(Target dst, Source a, Other b, Where where) {
  b.number = -b.number;
  binary(VOp::sub, VOp::adds, dst, a, b, where);
}

void convert(Target dst, Source src, Rounding rounding, Where where) {
  if (dst.tile.dtype == src.dtype) return apply(VOp::copy, dst, src, nullptr, 0, where);
  TileState from = src;
  from.per_row = false;
  take_shape_of(dst.tile, from, false, where);
  cover(dst.tile, from, from, where, [&](const Operands& at, Index repeats) {
    from.core->cast({.to = dst.tile.dtype,
                     .from = from.dtype,
                     .rounding = rounding,
                     .dst = at[0],
                     .src = at[1],
                     .repeats = repeats},
                    where);
  });
}

void fill(Target dst, double value, Where where) {
  if (dst.tile.pitch == 0) dst.tile.holds(dst.tile.capacity.shape, where);
  TileView<UB> tile = dst.tile;
  if (size_of(tile.dtype) == 1) {  // There are no 1-byte lanes, so bytes are set in pairs.
    if (tile.is_view && tile.shape.cols % 2 != 0)
      misuse(tile, where, "a view of {} is filled in pairs of columns", name(tile.dtype));
    value = static_cast<std::int16_t>(bits_of(tile.dtype, value) * 0x101);
    tile.dtype = DType::int16;
    tile.shape.cols = ceil_div(tile.shape.cols, 2);
  }
  apply(VOp::dup, tile, tile, nullptr, value, where);
}

void fill_above_diagonal(Target dst, Index diagonal, double value, Where where) {
  const TileView<UB>& tile = dst.tile;
  require_filled(tile, where);
  const Issuer issuer(*tile.core, where);
  for (const Span cols : Cuts(tile.shape.cols, lanes_of(tile.dtype))) {
    const Index wholly_above = std::clamp<Index>(cols.begin - diagonal, 0, tile.shape.rows);
    const Index crossed =
        std::clamp<Index>(cols.end() - 1 - diagonal, 0, tile.shape.rows) - wholly_above;
    fill(tile.view({0, wholly_above}, cols, where), value, where);
    if (crossed == 0) continue;
    const TileView<UB> part = tile.view({wholly_above, crossed}, cols, where);
    issuer.will_touch({}, bytes_of(part));
    for (Index row = 0; row < crossed; ++row) {
      issuer.use_mask(Mask::lanes(wholly_above + row + diagonal + 1 - cols.begin, cols.size));
      issuer.core.vector({.op = VOp::dup,
                          .dtype = tile.dtype,
                          .dst = {part.address + row * part.pitch * kBlockBytes},
                          .scalar = value},
                         where);
    }
  }
  issuer.finish();
}

void transpose(Target dst, Source src, Where where) {
  require_filled(src, where);
  require_dtype(dst.tile, src.dtype, where);
  const Index size = size_of(src.dtype);
  if (size != 2 && size != 4)
    misuse(src, where, "tiles of {} cannot be transposed; cast to fp16 first", name(src.dtype));
  TileView<UB>& turned = dst.tile;
  turned.holds({round_up(src.shape.cols, kFractalRows), round_up(src.shape.rows, kFractalRows)},
               where);
  require_apart(turned, src, where);
  const Issuer issuer(*src.core, where);
  issuer.will_touch({bytes_of(src)}, bytes_of(turned));
  const Index blocks_per_row = size / 2;  // that 16 elements fill
  for (const Span rows : Cuts(src.shape.rows, kFractalRows)) {
    for (const Span blocks : Cuts(blocks_for(src.shape.cols, src.dtype), kMaxRepeats)) {
      const Index dst_stride = c0(src.dtype) * turned.pitch;
      ScatterTranspose op{
          .dst = turned.address + (blocks.begin * dst_stride * kBlockBytes + rows.begin * size),
          .src = src.address + (rows.begin * src.pitch + blocks.begin) * kBlockBytes,
          .dtype = src.dtype,
          .repeats = blocks.size,
          .dst_stride = blocks.size > 1 ? dst_stride : 0,
          .src_stride = blocks.size > 1 ? 1 : 0};
      for (Index i = 0; i < kFractalRows; ++i) {
        // Past the last row, any row will do: it lands in the padding.
        op.src_blocks[i] = static_cast<std::int16_t>(std::min(i, rows.size - 1) * src.pitch);
        op.dst_blocks[i] =
            static_cast<std::int16_t>(i / blocks_per_row * turned.pitch + i % blocks_per_row);
      }
      issuer.core.scatter_transpose(op, where);
    }
  }
  turned.shape = src.shape.transposed();
}

}  // namespace cubesim::vec

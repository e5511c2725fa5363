#include "cubesim/sim/api/vector_issuer.h"
#include "cubesim/sim/api/vector_ops.h"

namespace cubesim::vec {

RowReducer::RowReducer(Core& core, std::string_view name, DType dtype, Index max_rows, Where where)
    : folded_(core, name, dtype, {max_rows, lanes_of(dtype)}, where),
      results_(core, name, dtype, Capacity::line(round_up(max_rows, kRepeatBlocks)), where) {
  fill(results_, 0, where);  // A broadcast reads eight at a time.
}

// Combines the repeats of each row, lane by lane: that takes a cycle for each, and a tree seven.
void RowReducer::fold(VOp op, Source src, Where where) {
  const Index width = lanes_of(src.dtype);
  const Span all{0, src.shape.rows};
  const Index whole = src.shape.cols / width;
  if (whole == 1) {
    convert(folded_, src.view(all, {0, width}, where), {}, where);
  } else {
    const TileView<UB> second = src.view(all, {width, width}, where);
    apply(op, folded_, src.view(all, {0, width}, where), &second, 0, where);
  }
  Index done = std::min<Index>(whole, 2);
  if (whole - done > all.size) {  // Long rows: each accumulates in one instruction.
    const Issuer issuer(*src.core, where);
    issuer.use_mask({});
    for (const Span repeats : Cuts({done, whole - done}, kMaxRepeats)) {
      issuer.will_touch({bytes_of(src)}, bytes_of(folded_));
      for (Index row = 0; row < all.size; ++row) {
        const Strided sums{folded_.address + row * kRepeatBytes, 1, 0};
        const Strided next{src.address +
                           (row * src.pitch * kBlockBytes + repeats.begin * kRepeatBytes)};
        issuer.core.vector({.op = op,
                            .dtype = src.dtype,
                            .dst = sums,
                            .a = next,
                            .b = sums,
                            .repeats = repeats.size},
                           where);
      }
    }
    issuer.finish();
    done = whole;
  }
  for (const Span cols : Cuts({done * width, src.shape.cols - done * width}, width)) {
    TileView<UB> sums = folded_.view(all, {0, cols.size}, where);
    const TileView<UB> next = src.view(all, cols, where);
    apply(op, sums, sums, &next, 0, where);
  }
}

void RowReducer::reduce(Reduce::Kind kind, TileView<UB>& dst, Source src, Where where) {
  require_filled(src, where);
  require_dtype(src, folded_.dtype, where);
  require_dtype(dst, folded_.dtype, where);
  const Index rows = src.shape.rows;
  const bool folds = src.shape.cols > lanes_of(src.dtype);
  take_shape(folded_, {rows, 0}, where);
  if (folds)
    fold(kind == Reduce::Kind::sum   ? VOp::add
         : kind == Reduce::Kind::max ? VOp::max
                                     : VOp::min,
         src, where);
  const TileState lanes = folds ? static_cast<const TileState&>(folded_) : src;

  const Issuer issuer(*src.core, where);
  issuer.will_touch({bytes_of(lanes)}, bytes_of(results_));
  issuer.use_lanes(lanes.shape.cols, src.dtype);
  for (const Span some : Cuts(rows, kMaxRepeats)) {
    issuer.core.reduce(
        {.kind = kind,
         .dtype = src.dtype,
         .dst = results_.address + some.begin * size_of(src.dtype),
         .src = {lanes.address + some.begin * lanes.pitch * kBlockBytes, 1, lanes.pitch},
         .repeats = some.size},
        where);
  }
  issuer.finish();

  dst.holds({round_up(rows, kRepeatBlocks), 1}, where);
  issuer.will_touch({bytes_of(results_)}, bytes_of(dst));
  constexpr Index kEvenRepeats = kMaxRepeats - 1;  // so that each instruction starts on a block
  for (const Span some : Cuts(dst.shape.rows, kEvenRepeats * kRepeatBlocks)) {
    issuer.core.broadcast({.dst = dst.address + some.begin * dst.pitch * kBlockBytes,
                           .src = results_.address + some.begin * size_of(src.dtype),
                           .dtype = src.dtype,
                           .repeats = some.size / kRepeatBlocks,
                           .dst_block_stride = dst.pitch,
                           .dst_repeat_stride = kRepeatBlocks * dst.pitch},
                          where);
  }
  dst.shape.rows = rows;
  dst.per_row = true;
}

}  // namespace cubesim::vec

#include "cubesim/sim/api/vector_issuer.h"
#include "cubesim/sim/api/vector_ops.h"

namespace cubesim::vec {
namespace {

// Each block of fp32 becomes one value, so each repeat becomes one block of `dst`.
void reduce_blocks(const Issuer& issuer, Reduce::Kind kind, const TileState& dst,
                   const TileState& src, Index pitch, Index repeats, const Mask& mask) {
  issuer.will_touch({bytes_of(src)}, Range::contiguous(dst.address.offset, repeats * kBlockBytes));
  issuer.use_mask(mask);
  for (const Span some : Cuts(repeats, kMaxRepeats)) {
    issuer.core.reduce({.kind = kind,
                        .over = Reduce::Over::block,
                        .dtype = src.dtype,
                        .dst = dst.address + some.begin * kBlockBytes,
                        .src = {src.address + some.begin * pitch * kBlockBytes, 1, pitch},
                        .repeats = some.size},
                       issuer.where);
  }
}

// The first `count` lanes of each block of fp32.
Mask in_each_block(Index count) { return {Mask::lanes(0, count).low * 0x0101010101010101, 0}; }

}  // namespace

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
  const Index cols = src.shape.cols;
  const Index width = lanes_of(src.dtype);
  const Issuer issuer(*src.core, where);
  // Before the 950, an fp32 repeat's blocks reduce in one cycle, and the whole repeat in seven.
  // That pays for an instruction more from eight rows on. The values between the two steps wait in
  // `dst`.
  const bool by_blocks = !src.core->chip().vector.register_based && src.dtype == DType::fp32 &&
                         rows * cols > 0 && rows % kRepeatBlocks == 0 && !dst.is_view &&
                         dst.capacity.skew == 0 && dst.address.offset != src.address.offset;
  take_shape(folded_, {rows, 0}, where);
  if (cols > width && by_blocks && cols % width == 0 && cols <= width * kRepeatBlocks &&
      src.pitch == blocks_for(cols, src.dtype)) {
    // Unlike a fold, this has one source, and so nothing to conflict with at the banks.
    reduce_blocks(issuer, kind, folded_, src, kRepeatBlocks, rows * cols / width, {});
    folded_.holds({rows, cols / c0(src.dtype)}, where);
  } else if (cols > width) {
    fold(kind == Reduce::Kind::sum   ? VOp::add
         : kind == Reduce::Kind::max ? VOp::max
                                     : VOp::min,
         src, where);
  }
  const TileState lanes = cols > width ? static_cast<const TileState&>(folded_) : src;

  if (by_blocks) {
    dst.holds({rows, 1}, where);
    reduce_blocks(issuer, kind, dst, lanes, lanes.pitch, rows, Mask::lanes(0, lanes.shape.cols));
    reduce_blocks(issuer, kind, results_, dst, kRepeatBlocks, rows / kRepeatBlocks,
                  in_each_block(blocks_for(lanes.shape.cols, src.dtype)));
  } else {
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

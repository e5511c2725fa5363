// Tile operations from L1 to the cube's inputs.

#include "cubesim/sim/api/tile_ops.h"
#include "cubesim/sim/api/tile_rules.h"

namespace cubesim {
namespace {

// One operand's load. Both L0A and L0B hold fractals of 16 lines by C0 of k; L1 holds `stored`,
// whose rows are those lines, or else k, and then it must be turned.
class OperandLoad {
 public:
  OperandLoad(TileState& dst, const TileState& src, Where where)
      : core_(*dst.core), dst_(dst), src_(src), where_(where) {
    require_filled(src, where);
    require_dtype(dst, src.dtype, where);
    take_shape(dst, src.shape, where);
    if (src.capacity.is_line) misuse(src, where, "the line '{}' is not in fractals", name_of(src));
    const bool is_b = dst.address.space == L0B;
    const Shape lines_by_k = is_b ? src.shape.transposed() : src.shape;
    turns_ = src.transposed != is_b;
    line_fractals_ = ceil_div(lines_by_k.rows, kFractalRows);
    k_ = lines_by_k.cols;
    k_fractals_ = blocks_for(k_, dst.dtype);
    const bool is_zz = !is_b && core_.chip().cube.l0a_layout == LayoutKind::zZ;
    dst.k_padded_to_16 = is_zz && turns_ && size_of(dst.dtype) == 4;
    dst.pitch = std::max<Index>(line_fractals_, 1) * kFractalRows;
    line_step_ = is_zz ? k_fractals_ : 1;
    k_step_ = is_zz ? 1 : line_fractals_;
    src_step_ = src.pitch / kFractalRows;
  }

  void run() {
    if (line_fractals_ * k_fractals_ == 0) return;
    core_.prepare_tile_operation();
    if (turns_ && size_of(dst_.dtype) == 1) return turn_bytes();
    if (core_.chip().mte.load2d_v2)
      return load_window({0, turns_ ? ceil_div(k_, kFractalRows) : line_fractals_}, 0);
    const bool one_row_or_column = std::min(line_fractals_, k_fractals_) == 1;
    // Load3D does in one instruction what takes Load2D a loop, but cannot keep L0B unturned.
    const bool needs_3d = turns_ && size_of(dst_.dtype) == 4;
    if (needs_3d || (!one_row_or_column && (turns_ || dst_.address.space == L0A))) return load_3d();
    load_2d();
  }

 private:
  static Address fractal(const TileState& tile, Index index) {
    return tile.address + index * kFractalBytes;
  }
  // The source's fractal columns; a turning load of fp32 takes them in pairs.
  Index src_columns() const {
    return turns_ ? blocks_for(line_fractals_ * kFractalRows, dst_.dtype) : k_fractals_;
  }

  void load_2d() {
    const Index src_line_step = turns_ ? src_step_ : 1;
    const Index src_k_step = turns_ ? 1 : src_step_;
    const auto repeat = [&](Index dst, Index src, Index count, Index dst_step, Index src_step) {
      for (const Span part : Cuts(count, Load2d::kMaxRepeats)) {
        core_.load_2d({.dst = fractal(dst_, dst + part.begin * dst_step),
                       .src = fractal(src_, src + part.begin * src_step),
                       .dtype = dst_.dtype,
                       .repeats = part.size,
                       .src_stride = src_step,
                       .dst_gap = dst_step - 1,
                       .transpose = turns_},
                      where_);
      }
    };
    if (!turns_ && line_step_ == 1 && k_step_ == src_step_) {
      repeat(0, 0, line_fractals_ * k_fractals_, 1, 1);
    } else if (k_fractals_ <= line_fractals_) {
      for (Index k = 0; k < k_fractals_; ++k)
        repeat(k * k_step_, k * src_k_step, line_fractals_, line_step_, src_line_step);
    } else {
      for (Index i = 0; i < line_fractals_; ++i)
        repeat(i * line_step_, i * src_line_step, k_fractals_, k_step_, src_k_step);
    }
  }

  void load_3d() {
    const Index cols = src_columns() * c0(dst_.dtype);
    core_.load_3d({.dst = dst_.address,
                   .src = src_.address,
                   .dtype = dst_.dtype,
                   .transpose = turns_,
                   .width = src_.pitch,
                   .channels = cols,
                   .m_extent = turns_ ? round_up(k_, kFractalRows) : line_fractals_ * kFractalRows,
                   .k_extent = cols},
                  where_);
  }

  // Fractal rows `rows` of the source, to the destination from fractal `first`.
  void load_window(Span rows, Index first) {
    constexpr Index kMaxSteps = Load2dV2::kMaxSteps - 1;  // even, as turning needs
    const Index size = size_of(dst_.dtype);
    for (const Span m : Cuts(rows, kMaxSteps)) {
      for (const Span k : Cuts(src_columns(), kMaxSteps)) {
        const Index down = m.begin - rows.begin;
        const Index at =
            turns_ ? k.begin * 2 / size + down * size / 2 * k_step_ : down + k.begin * k_step_;
        core_.load_2d_v2({.dst = fractal(dst_, first + at),
                          .src = src_.address,
                          .dtype = dst_.dtype,
                          .m_steps = m.size,
                          .k_steps = k.size,
                          .src_stride = src_step_,
                          .dst_stride = k_step_,
                          .m_start = m.begin,
                          .k_start = k.begin,
                          .transpose = turns_},
                         where_);
      }
    }
  }

  // Bytes turn in squares of two fractals. With an odd number of line fractals, each row of squares
  // spills one fractal onto the start of the next, which must then overwrite it.
  void turn_bytes() {
    const bool v2 = core_.chip().mte.load2d_v2;
    const bool spills =
        line_fractals_ % 2 != 0 && k_step_ == line_fractals_ && (v2 || dst_.address.space == L0B);
    if (v2 && !spills) return load_window({0, 2 * k_fractals_}, 0);
    for (Index k = 0; k < k_fractals_; ++k) {
      if (spills && k > 0) core_.barrier(Pipe::MTE1, where_);
      if (v2) {
        load_window({2 * k, 2}, k * k_step_);
        continue;
      }
      for (const Span squares : Cuts(src_columns(), Load2d::kMaxRepeats)) {
        core_.load_transposed({.dst = fractal(dst_, k * k_step_ + 2 * squares.begin * line_step_),
                               .src = fractal(src_, 2 * k + squares.begin * src_step_),
                               .dtype = dst_.dtype,
                               .repeats = squares.size,
                               .src_stride = src_step_ / 2,
                               .dst_gap = 2 * line_step_ - 1,
                               .dst_fractal_gap = line_step_ - 1},
                              where_);
      }
    }
  }

  Core& core_;
  TileState& dst_;
  const TileState& src_;
  Where where_;
  bool turns_;
  Index k_;
  Index line_fractals_;
  Index k_fractals_;
  Index line_step_;  // in the destination, in fractals
  Index k_step_;
  Index src_step_;  // between the source's fractal columns
};

void take_line(TileState& dst, const TileState& src, Where where) {
  require_filled(src, where);
  if (!src.capacity.is_line)
    misuse(src, where, "'{}' must have the capacity of a line", name_of(src));
  take_shape(dst, src.shape, where);
  dst.pitch = 1;
}

}  // namespace

void load(TileView<L0A>& dst, const TileView<L1>& src, Where where) {
  OperandLoad(dst, src, where).run();
}
void load(TileView<L0B>& dst, const TileView<L1>& src, Where where) {
  OperandLoad(dst, src, where).run();
}

void load(TileView<BT>& dst, const TileView<L1>& src, Where where) {
  require_dtype(dst, accumulator_for(src.dtype), where);
  take_line(dst, src, where);
  const Index bytes = round_up(src.shape.cols * 4, kAlignment[BT]);
  dst.core->load_bias({.dst = dst.address,
                       .src = src.address,
                       .dtype = src.dtype,
                       .length = bytes / dst.core->chip().mte.bias_unit_bytes},
                      where);
}

void load(TileView<FB>& dst, const TileView<L1>& src, Where where) {
  require_dtype(dst, DType::u64, where);
  require_dtype(src, DType::u64, where);
  take_line(dst, src, where);
  Core& core = *dst.core;
  // The fixpipe reads FB, and shares this pipe.
  core.barrier(Pipe::FIX, where);
  core.load_quant({.dst = dst.address,
                   .src = src.address,
                   .length = ceil_div(src.shape.cols * 8, core.chip().mte.quant_unit_bytes)},
                  where);
  core.barrier(Pipe::FIX, where);
}

}  // namespace cubesim

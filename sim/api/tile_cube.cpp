// Tile operations on the accumulator: mmad, and the fixpipe's stores.

#include "cubesim/sim/api/tile_ops.h"
#include "cubesim/sim/api/tile_rules.h"

namespace cubesim {
namespace {

using Form = Fixpipe::Form;

// Issues the fixpipe instructions for parts of one accumulator.
class Drain {
 public:
  Drain(const TileState& src, DType to, const StoreOptions& options, Where where)
      : src_(src),
        where_(where),
        op_{.to = to,
            .from = src.dtype,
            .src_stride = src.pitch,
            .relu = options.relu,
            .unit_flag = options.unit_flag} {
    if (options.scales != nullptr) {
      require_filled(*options.scales, where);
      op_.quant = Quant::vector;
      op_.quant_words = options.scales->address;
    } else if (options.scale) {
      QuantWord word = *options.scale;
      word.is_signed = to == DType::int8;
      op_.quant = Quant::scalar;
      op_.quant_word = word.pack();
    }
  }

  // `pitch` is in elements.
  void write(Address dst, Form form, Index pitch, Span rows, Span cols) const {
    const Chip& chip = src_.core->chip();
    if (cols.begin % kFractalRows != 0) {
      misuse(src_, where_, "storing '{}' would cut it at column {}; cut at a multiple of 16",
             name_of(src_), cols.begin);
    }
    Fixpipe op = op_;
    op.dst = dst;
    op.src = src_.address + (cols.begin / kFractalRows * src_.pitch + rows.begin) * kSumRowBytes;
    op.form = form;
    op.rows = rows.size;
    op.cols = cols.size;
    const bool in_blocks =
        (form == Form::nz || form == Form::nz_split) && !chip.fixpipe.nz_pitch_in_elements;
    op.dst_stride = in_blocks ? pitch / c0(op.to) : pitch;
    op.quant_words = op_.quant_words + cols.begin * 8;
    src_.core->prepare_tile_operation();
    src_.core->fixpipe(op, where_);
  }

  void write_to_ub(const TileState& dst, Fixpipe::Split split, int sub_block) {
    require_filled(src_, where_);
    op_.split = split;
    op_.sub_block = static_cast<std::int8_t>(sub_block);
    TileState part = src_;
    if (split == Fixpipe::Split::m)
      part.shape.rows = ceil_div(part.shape.rows, kVectorCoresPerCube);
    if (split == Fixpipe::Split::n) part.shape.cols /= kVectorCoresPerCube;
    require_same_shape(dst, part, where_);
    const Index rows = part.shape.rows * (split == Fixpipe::Split::m ? kVectorCoresPerCube : 1);
    write(dst.address, Form::nd, dst.pitch * c0(dst.dtype), {0, rows}, {0, src_.shape.cols});
  }

  // Rows of zN or zZ. A last, narrower group of columns is written as rows, so that it leaves the
  // padding alone; only fp32 cannot be cut there.
  void write_fractals(const Global& dst, Span rows) const {
    const Index cols = dst.shape().cols;
    const Index width = c0(op_.to);
    const Index pitch = dst.layout().cols.outer;
    if (dst.cols().begin % width != 0) {
      misuse(src_, where_, "a store into fractals starts at column {}, not at a multiple of {}",
             dst.cols().begin, width);
    }
    const Index group = std::max(width, kFractalRows);
    const Index whole = cols % group > width ? round_up(cols, group) : cols / group * group;
    if (whole > 0)
      write(dst.address(rows.begin, 0), width == 8 ? Form::nz_split : Form::nz, pitch, rows,
            {0, whole});
    if (whole < cols)
      write(dst.address(rows.begin, whole), Form::nd, width, rows, {whole, cols - whole});
  }

 private:
  const TileState& src_;
  Where where_;
  Fixpipe op_;
};

}  // namespace

void mmad(TileView<L0C>& c, const TileView<L0A>& a, const TileView<L0B>& b,
          const MmadOptions& options, Where where) {
  require_filled(a, where);
  require_filled(b, where);
  require_dtype(b, a.dtype, where);
  require_dtype(c, accumulator_for(a.dtype), where);
  const Shape product{a.shape.rows, b.shape.cols};
  if (a.shape.cols != b.shape.rows) {
    misuse(a, where, "'{}' is {} x {}, so it cannot multiply '{}', which is {} x {}", name_of(a),
           a.shape.rows, a.shape.cols, name_of(b), b.shape.rows, b.shape.cols);
  }
  if (options.accumulate && c.shape != product) {
    misuse(c, where, "'{}' holds {} x {}, so a product of {} x {} cannot be added to it",
           name_of(c), c.shape.rows, c.shape.cols, product.rows, product.cols);
  }
  take_shape(c, product, where);
  c.pitch = a.pitch;

  const Chip& chip = c.core->chip();
  const bool has_bias = options.bias != nullptr && !options.accumulate;
  const Mmad op{.c = c.address,
                .a = a.address,
                .b = b.address,
                .dtype = a.dtype,
                // One row would be read as a plain vector; as two, it stays in its fractal.
                .m = product.rows == 1 && !chip.cube.gemv_optional ? 2 : product.rows,
                .n = product.cols,
                .k = a.shape.cols,
                .start = options.accumulate ? Start::keep
                         : has_bias         ? Start::bias
                                            : Start::zero,
                .bias = has_bias ? options.bias->address : Address{},
                .unit_flag = options.unit_flag,
                .k_padded_to_16 = a.k_padded_to_16,
                .disable_gemv = chip.cube.gemv_optional};
  c.core->prepare_tile_operation();
  c.core->mmad(op, where);
  if (op.row_fractals() * op.col_fractals() < chip.cube.ordered_fractals)
    c.core->barrier(Pipe::M, where);
}

void store(const Global& dst, const TileView<L0C>& src, const StoreOptions& options, Where where) {
  require_target(src, dst, where);
  const Layout& layout = dst.layout();
  const Drain drain(src, dst.dtype(), options, where);
  layout.rows.for_each_run(dst.rows(), [&](Span absolute_rows) {
    const Span rows = absolute_rows.within(dst.rows());
    if (is_fractal(layout.kind) && !is_column_major(layout.kind))
      return drain.write_fractals(dst, rows);
    layout.cols.for_each_run(dst.cols(), [&](Span absolute_cols) {
      const Span cols = absolute_cols.within(dst.cols());
      const bool by_column = is_column_major(layout.kind);
      drain.write(dst.address(rows.begin, cols.begin), by_column ? Form::dn : Form::nd,
                  by_column ? layout.cols.inner : layout.rows.inner, rows, cols);
    });
  });
}

void store(TileView<L1>& dst, const TileView<L0C>& src, const StoreOptions& options, Where where) {
  require_filled(src, where);
  take_shape(dst, src.shape, where);
  const Index granule = cube_granule(dst.dtype);
  if (size_of(dst.dtype) == 4)
    misuse(dst, where, "the fixpipe cannot write fractals of {} to L1", name(dst.dtype));
  dst.transposed = false;
  dst.pitch = round_up(src.shape.rows, granule);
  const Index cols = round_up(src.shape.cols, kFractalRows);
  if (cols % granule != 0)
    misuse(dst, where, "8-bit results go to L1 in groups of 32 columns, not {}", cols);
  Drain(src, dst.dtype, options, where)
      .write(dst.address, Form::nz, dst.pitch * c0(dst.dtype), {0, src.shape.rows}, {0, cols});
}

void store(const TileView<UB>& dst, int sub_block, const TileView<L0C>& src,
           const StoreOptions& options, Where where) {
  Drain(src, dst.dtype, options, where).write_to_ub(dst, Fixpipe::Split::none, sub_block);
}

void store(const TileView<UB>& dst, Fixpipe::Split split, const TileView<L0C>& src,
           const StoreOptions& options, Where where) {
  Drain(src, dst.dtype, options, where).write_to_ub(dst, split, 0);
}

std::optional<std::string> store_problem(const Chip& chip, const Format& format, bool unit_flag) {
  const auto problem = [&](std::string_view reason) {
    return fmt::format("the fixpipe of {} cannot write {}{}", chip.name, to_string(format), reason);
  };
  if (is_column_major(format.layout) && !chip.fixpipe.nz2dn) {
    return problem("; it writes row, zN, zZ and padding_row_major");
  }
  if (format.dtype == DType::int32 && is_fractal(format.layout) &&
      !is_column_major(format.layout)) {
    return problem(": only fp32 splits into groups of 8 columns");
  }
  if (unit_flag && size_of(format.dtype) == 4 && is_fractal(format.layout))
    return problem(" with the unit flag");
  return std::nullopt;
}

}  // namespace cubesim

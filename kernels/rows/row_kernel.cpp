#include "cubesim/kernels/rows/row_kernel.h"

#include <cmath>

namespace cubesim::rows {

Shape RowKernel::shape_for(Index elements) const {
  if (cols > elements) return {1, elements};
  return {std::clamp<Index>(elements / round_up(cols, c0(dtype)), 1, ceil_div(rows, cores)), cols};
}

Index RowKernel::ub_bytes(Shape shape) const {
  const Capacity stored(shape.rows, needs_.stores_rows ? shape.cols : 1);
  const Capacity line = Capacity::line(shape.cols);
  return stages * (Capacity(shape).bytes(UB, dtype) + stored.bytes(UB, dtype)) +
         (needs_.work_tiles + 1) * Capacity(shape).bytes(UB, DType::fp32) +
         vec::RowReducer::bytes(shape.rows) +
         (needs_.per_row_values + 1) * Capacity::per_row(shape.rows).bytes(UB, DType::fp32) +
         needs_.lines * (line.bytes(UB, dtype) + line.bytes(UB, DType::fp32));
}

void RowKernel::plan_rows(Plan& plan, Needs needs) {
  needs_ = needs;
  settle_dtype(plan);
  plan.infer_shape("x", {&rows, &cols});
  const Index room = plan.chip().buffers[UB];
  constexpr Index kStep = 256;
  Index elements = round_up(room / 4, kStep);
  while (elements > kStep && ub_bytes(shape_for(elements)) > room) elements -= kStep;
  tile.default_to(elements);
  // A tile that is given is checked as given, even when the problem is smaller.
  require_room(
      plan.chip(),
      std::max(ub_bytes(shape_for(tile)), tile.given() ? stages * tile * size_of(dtype) : 0), tile,
      stages);
  tile_ = shape_for(tile);
  x_ = plan.input("x", {dtype}, {rows, cols});
  tune_tile(plan, tile, stages, cores, plan.chip().vector_cores());
  plan.tile_text = to_string(VecTile{{tile_.rows, tile_.cols}});
}

double RowKernel::sum_error() const {
  constexpr Index kTreeAndTail = 8;
  return 0x1p-24 * static_cast<double>(ceil_div(tile_.cols, lanes_of(DType::fp32)) +
                                       ceil_div(cols, tile_.cols) + kTreeAndTail);
}

void RowKernel::verify_rows(
    Verifier& host, const std::function<void(const Values&, Values&, Values&)>& reference) const {
  const Index width = needs_.stores_rows ? *cols : 1;
  Values x(cols), low(width), high(width);
  for (Index row = 0; row < rows; ++row) {
    host[x_].read_values({row, 1}, {0, cols}, x.data());
    reference(x, low, high);
    for (Index j = 0; j < width; ++j) {
      const double error = std::isfinite(low[j]) ? high[j] : 0;
      high[j] = low[j] + error;
      low[j] -= error;
    }
    // One value for each row makes a vector, which is one row.
    host.expect_between(y_, {needs_.stores_rows ? row : 0, 1},
                        {needs_.stores_rows ? 0 : row, width}, low.data(), high.data());
  }
}

RowStream::RowStream(Core& core, const RowKernel& kernel, Index passes)
    : bands(share_of(core, kernel.rows), kernel.tile_.rows),
      chunks(kernel.cols, kernel.tile_.cols),
      kernel_(kernel),
      loads_per_band_(resident() ? 1 : passes * chunks.size()),
      in_(core, "x", kernel.stages, kernel.dtype, kernel.tile_, kToVector),
      out_(core, "y", kernel.stages, kernel.dtype,
           {kernel.tile_.rows, kernel.needs_.stores_rows ? kernel.tile_.cols : 1}, kFromVector),
      work_(core, "x_fp32", DType::fp32, kernel.tile_),
      partial_(core, "partial", DType::fp32, Capacity::per_row(kernel.tile_.rows)),
      reducer_(core, "reducer", DType::fp32, kernel.tile_.rows) {
  load_ahead();
}

void RowStream::load_ahead() {
  for (; in_.has_room() && loaded_ < bands.size() * loads_per_band_; ++loaded_) {
    in_.push(kernel_.x_.block(bands[loaded_ / loads_per_band_], chunks[loaded_ % chunks.size()]));
  }
}

TileView<UB>& RowStream::next(Where where) {
  vec::convert(work_, in_.front(where), {}, where);
  in_.pop(where);
  load_ahead();
  return work_;
}

void RowStream::store(const Global& dst, const TileView<UB>& values, Where where) {
  vec::convert(out_.acquire(where), values, {}, where);
  out_.publish(where);
  cubesim::store(dst, out_.front(where), where);
  out_.pop(where);
}

void RowStream::accumulate(Reduce::Kind kind, TileView<UB>& total, const TileView<UB>& chunk,
                           Span cols, Where where) {
  const bool sums = kind == Reduce::Kind::sum;
  TileView<UB>& result = cols.begin == 0 ? total : partial_;
  sums ? reducer_.sum(result, chunk, where) : reducer_.max(result, chunk, where);
  if (cols.begin > 0) vec::apply(sums ? VOp::add : VOp::max, total, total, &partial_, 0, where);
}

}  // namespace cubesim::rows

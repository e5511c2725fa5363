#include "cubesim/kernels/sparse/softmax_stream.h"

#include <limits>

#include "cubesim/kernels/sparse/triangle.h"

namespace cubesim::sparse {

SoftmaxStream::SoftmaxStream(Core& core, const SoftmaxJob& job)
    : job_(job),
      in_(core, "x", job.stages, job.x.dtype(), job.tile, kToVector),
      out_(core, "y", job.stages, job.x.dtype(), job.tile, kFromVector),
      work_(core, "x_fp32", DType::fp32, job.tile),
      peak_(core, "peak", DType::fp32, Capacity::per_row(job.tile.rows)),
      total_(core, "total", DType::fp32, Capacity::per_row(job.tile.rows)),
      partial_(core, "partial", DType::fp32, Capacity::per_row(job.tile.rows)),
      reducer_(core, "reducer", DType::fp32, job.tile.rows) {}

Index SoftmaxStream::ub_bytes(Shape tile, DType dtype, Index stages) {
  return 2 * stages * Capacity(tile).bytes(UB, dtype) + Capacity(tile).bytes(UB, DType::fp32) +
         3 * Capacity::per_row(tile.rows).bytes(UB, DType::fp32) +
         vec::RowReducer::bytes(tile.rows);
}

void SoftmaxStream::add(Span ids, Span rows, Index first_row,
                        const std::vector<Index>& first_cols) {
  const Cuts groups(ids, job_.blocks_in_tile());
  const Cuts strips(job_.block.cols, job_.tile.cols);
  const auto read_for = [&](Pass pass) {
    for (const Span group : groups) {
      for (const Span cols : strips) {
        Chunk chunk{pass,     group.begin == ids.begin && cols.begin == 0, group, rows, cols,
                    first_row};
        if (job_.triangle != Triangle::none) {
          const auto first = first_cols.begin() + group.within(ids).begin;
          chunk.first_cols.assign(first, first + group.size);
        }
        load_chunk(std::move(chunk));
      }
    }
  };
  if (groups.size() * strips.size() == 1) return read_for(Pass::all);
  for (const Pass pass : {Pass::peak, Pass::sum, Pass::result}) read_for(pass);
}

void SoftmaxStream::finish() {
  while (!loaded_.empty()) work_on_oldest();
}

// Pairs parts of the tile with their places in GM: one for each block, or else for each row.
template <class Copy>
void SoftmaxStream::for_each_copy(const Chunk& chunk, const TileView<UB>& tile,
                                  const Global& blocks, Copy copy) const {
  const Index width = chunk.cols.size;
  if (chunk.ids.size <= chunk.rows.size) {
    for (Index i = 0; i < chunk.ids.size; ++i) {
      copy(tile.view({0, chunk.rows.size}, {i * width, width}),
           blocks.matrix(chunk.ids.begin + i).block(chunk.rows, chunk.cols));
    }
    return;
  }
  const Global block_a_row(blocks.region(), {blocks.dtype()},
                           {chunk.ids.end(), job_.block.rows * width});
  for (Index row = 0; row < chunk.rows.size; ++row) {
    const TileState folded{
        tile.core, tile.view({row, 1}, {0, width}).address, tile.dtype, {chunk.ids.size, width}};
    TileView<UB> part = folded;
    part.holds(part.capacity.shape);
    copy(part, block_a_row.block(chunk.ids, {(chunk.rows.begin + row) * width, width}));
  }
}

void SoftmaxStream::load_chunk(Chunk chunk) {
  if (!in_.has_room()) work_on_oldest();
  TileView<UB>& tile = in_.acquire();
  tile.holds(chunk.shape());
  for_each_copy(chunk, tile, job_.x, [](TileView<UB> part, const Global& src) { load(part, src); });
  in_.publish();
  loaded_.push_back(std::move(chunk));
}

void SoftmaxStream::accumulate(VOp op, TileView<UB>& total, bool is_first) {
  TileView<UB>& result = is_first ? total : partial_;
  op == VOp::add ? reducer_.sum(result, work_) : reducer_.max(result, work_);
  if (!is_first) vec::apply(op, total, total, &partial_);
}

void SoftmaxStream::work_on_oldest() {
  const Chunk chunk = std::move(loaded_.front());
  loaded_.pop_front();
  const auto is_for = [&](Pass pass) { return chunk.pass == pass || chunk.pass == Pass::all; };
  vec::convert(work_, in_.front());
  in_.pop();
  const Span rows{chunk.first_row + chunk.rows.begin, chunk.rows.size};
  for (Index i = 0; i < std::ssize(chunk.first_cols); ++i) {
    const Span cols{chunk.first_cols[i] + chunk.cols.begin, chunk.cols.size};
    if (!zeroes_any(job_.triangle, rows, cols)) continue;
    fill_triangle(work_.view({0, rows.size}, {i * cols.size, cols.size}), job_.triangle, rows.begin,
                  cols.begin, -std::numeric_limits<double>::infinity());
  }

  // The two floors change only rows with no live element, which then give 0 / 1 and not NaN.
  if (is_for(Pass::peak)) {
    accumulate(VOp::max, peak_, chunk.is_first);
    vec::max(peak_, peak_, std::numeric_limits<float>::lowest());
  }
  if (chunk.pass == Pass::peak) return;
  vec::sub(work_, work_, peak_);
  vec::exp(work_, work_);
  if (is_for(Pass::sum)) accumulate(VOp::add, total_, chunk.is_first);
  if (chunk.pass == Pass::sum) return;
  if (chunk.is_first) vec::max(total_, total_, 1);
  vec::div(work_, work_, total_);

  vec::convert(out_.acquire(), work_);
  out_.publish();
  for_each_copy(chunk, out_.front(), job_.y,
                [](const TileView<UB>& part, const Global& dst) { store(dst, part); });
  out_.pop();
}

}  // namespace cubesim::sparse

// Flash attention. For each tile of queries and each tile of keys:
//
//   cube:    scores = Q K^T                                    values = weights V
//   vectors:           weights = exp(scores - running max)              out = out * decay + values
//
// Both sides start the next steps' first half before they finish this one, so they work at once.

#include <cmath>
#include <deque>

#include "cubesim/kernels/attention/job.h"
#include "cubesim/kernels/multiplier.h"
#include "cubesim/kernels/placement.h"

namespace cubesim::attention {
namespace {

struct Step {
  Index number;  // in this block
  Index matrix;
  Span queries;
  Span keys;
  bool is_last;  // of its queries

  bool is_first() const { return keys.begin == 0; }
};

// Calls `begin` for each of the block's steps, and `finish` for each, `preload` steps later.
template <class Begin, class Finish>
void for_each_step(const Job& job, const Core& core, Begin begin, Finish finish) {
  const Cuts tiles(job.seq_q, job.tile_q);
  std::deque<Step> begun;
  Index number = 0;
  // Later queries see more keys. Dealing them out first, to and fro, balances the blocks.
  for (Index round = 0;; ++round) {
    const Index task =
        round * core.blocks() + (round % 2 == 0 ? core.block() : core.blocks() - 1 - core.block());
    if (task >= job.matrices * tiles.size()) break;
    const Index matrix = job.causal ? task % job.matrices : task / tiles.size();
    const Span queries =
        tiles[job.causal ? tiles.size() - 1 - task / job.matrices : task % tiles.size()];
    const Index visible = job.causal ? std::min(queries.end(), job.seq_kv) : job.seq_kv;
    for (const Span keys : Cuts(visible, job.tile_kv)) {
      begin(begun.emplace_back(Step{number++, matrix, queries, keys, keys.end() == visible}));
      if (std::ssize(begun) <= job.preload) continue;
      finish(begun.front());
      begun.pop_front();
    }
  }
  for (const Step& step : begun) finish(step);
}

struct Channels {
  Channels(const Job& job, Core& core)
      : scores(core, job.scores), values(core, job.values), weights(core, job.weights) {}
  ToVectors scores;
  ToVectors values;
  ToCube weights;
};

void run_cube(const Job& job, Core& core, Channels& channels) {
  const DType dtype = job.q.dtype();
  const Span depth{0, job.head_dim};
  const Shape widest{job.tile_q, std::max(job.cube_kv, job.head_dim)};
  Ring<L1> q(core, "q", 1, dtype, {job.tile_q, job.head_dim});
  Ring<L1> k(core, "k", 2, dtype, {job.head_dim, job.cube_kv});
  Ring<L1> v(core, "v", 2, dtype, {job.cube_kv, job.head_dim});
  Ring<L0C> sums(core, "sums", 2, DType::fp32, widest);
  Multiplier multiplier(core, dtype, widest);
  const auto send = [&](ToVectors& channel, Index first, Index width) {
    sums.publish();
    channel.send_columns(sums.front(), first, width);
    sums.pop();
  };

  const auto score = [&](const Step& step) {
    if (step.is_first()) q.push(job.q.matrix(step.matrix).block(step.queries, depth));
    for (const Span keys : Cuts(step.keys, job.cube_kv)) {
      k.push(job.k.matrix(step.matrix).block(keys, depth).transposed());
      const TileView<L1>& queries = q.front();
      const TileView<L1>& held = k.front();  // As an argument, its wait would have no fixed order.
      multiplier.multiply(sums.acquire(), queries, held);
      k.pop();
      if (step.is_last && keys.end() == step.keys.end()) q.pop();
      send(channels.scores, keys.begin - step.keys.begin, step.keys.size);
    }
  };
  const auto weigh = [&](const Step& step) {
    const Cuts parts(step.keys, job.cube_kv);
    const auto load_part = [&](Index i) {
      v.push(job.v.matrix(step.matrix).block(parts[i], depth));
    };
    load_part(0);
    const TileView<L1>& weights = channels.weights.receive({step.queries.size, step.keys.size});
    TileView<L0C>& values = sums.acquire();
    for (Index i = 0; i < parts.size(); ++i) {
      if (i > 0) load_part(i);
      multiplier.multiply(values, weights.view({0, step.queries.size}, parts[i].within(step.keys)),
                          v.front(), i > 0);
      v.pop();
    }
    channels.weights.release();
    send(channels.values, 0, job.head_dim);
  };
  for_each_step(job, core, score, weigh);
}

// One value for each row, kept for each of the last few steps.
class History {
 public:
  History(Core& core, std::string_view name, Index steps, Index rows) {
    tiles_.reserve(steps);
    for (Index i = 0; i < steps; ++i)
      tiles_.emplace_back(core, name, DType::fp32, Capacity::per_row(rows), Where{});
  }
  TileView<UB>& operator[](Index step) { return tiles_[step % std::ssize(tiles_)]; }

 private:
  std::vector<Tile<UB>> tiles_;
};

// The running softmax of the rows that a vector core works on at once.
struct Piece {
  Piece(const Job& job, Core& core)
      : peak(core, "peak", 2, job.vector_rows),
        decay(core, "decay", job.preload + 1, job.vector_rows),
        total(core, "total", job.preload + 2, job.vector_rows) {}
  History peak;
  History decay;
  History total;
};

Index piece_count(const Job& job) { return ceil_div(half_of(job.tile_q, 0).size, job.vector_rows); }

Index out_bytes(const Job& job) {
  return piece_count(job) * Capacity(job.vector_rows, job.head_dim).bytes(UB, DType::fp32);
}

void run_vector(const Job& job, Core& core, Channels& channels) {
  const Index rows = job.vector_rows;
  Ring<UB> narrow(core, "narrow", 1, job.o.dtype(), {rows, std::max(job.tile_kv, job.head_dim)},
                  kFromVector);
  vec::RowReducer reducer(core, "reducer", DType::fp32, rows);
  Tile<UB> carried(core, "carried", DType::fp32, Capacity::per_row(rows));
  std::vector<Piece> pieces;
  pieces.reserve(piece_count(job));
  for (Index i = 0; i < piece_count(job); ++i) pieces.emplace_back(job, core);
  // Away from the banks of the values that are added to it.
  UbCursor cursor(core);
  cursor.skip_to(far_end(core.chip(), out_bytes(job), ub_bytes(job, job.o.dtype()) - out_bytes(job),
                         best_skew(core.chip())));
  std::vector<Tile<UB>> outs;
  outs.reserve(piece_count(job));
  for (Index i = 0; i < piece_count(job); ++i)
    outs.emplace_back(core, "out", DType::fp32, Capacity(rows, job.head_dim), Where{});

  // `work` gets a piece's number, its rows in this core's half, and its first query. An empty half
  // is one empty piece, since the cube core waits for it all the same.
  const auto in_pieces = [&](auto work) {
    return [&core, rows, work](const Step& step) {
      const Span own = half_of(step.queries.size, core.sub_block());
      for (Index first = 0; first == 0 || first < own.size; first += rows) {
        work(step, first / rows, Span{first, std::min(rows, own.size - first)},
             step.queries.begin + own.begin + first);
      }
    };
  };
  const auto softmax = [&](const Step& step, Index piece, Span some, Index first_query) {
    auto& [peak, decay, total] = pieces[piece];
    const Index now = step.number;
    TileView<UB>& x = channels.scores.receive_rows({step.queries.size, step.keys.size}, some);
    vec::mul(x, x, 1 / std::sqrt(static_cast<double>(job.head_dim)));
    if (job.causal) vec::fill_above_diagonal(x, first_query - step.keys.begin, -INFINITY);
    reducer.max(peak[now], x);
    if (!step.is_first()) {
      vec::max(peak[now], peak[now], peak[now - 1]);
      vec::sub(decay[now], peak[now - 1], peak[now]);
      vec::exp(decay[now], decay[now]);
      vec::mul(carried, total[now - 1], decay[now]);
    }
    vec::sub(x, x, peak[now]);
    vec::exp(x, x);
    vec::convert(narrow.acquire(), x);
    narrow.publish();
    channels.weights.send_rows(narrow.front(), some.begin, step.queries.size);
    narrow.pop();
    reducer.sum(total[now], x);
    channels.scores.release();
    if (!step.is_first()) vec::add(total[now], total[now], carried);
  };
  const auto accumulate = [&](const Step& step, Index piece, Span some, Index first_query) {
    TileView<UB>& out = outs[piece];
    if (!step.is_first()) vec::mul(out, out, pieces[piece].decay[step.number]);
    const TileView<UB>& values =
        channels.values.receive_rows({step.queries.size, job.head_dim}, some);
    step.is_first() ? vec::convert(out, values) : vec::add(out, out, values);
    channels.values.release();
    if (!step.is_last) return;
    vec::div(out, out, pieces[piece].total[step.number]);
    vec::convert(narrow.acquire(), out);
    narrow.publish();
    store(job.o.matrix(step.matrix).block({first_query, some.size}, {0, job.head_dim}),
          narrow.front());
    narrow.pop();
  };
  for_each_step(job, core, in_pieces(softmax), in_pieces(accumulate));
}

}  // namespace

Index ub_bytes(const Job& job, DType dtype) {
  const Index rows = job.vector_rows;
  const Index received = job.slots > 0 ? rows : half_of(job.tile_q, 0).size;
  const auto wide = [&](Index cols) { return Capacity(received, cols).bytes(UB, DType::fp32); };
  return job.scores.stages * wide(job.tile_kv) + job.values.stages * wide(job.head_dim) +
         Capacity(rows, std::max(job.tile_kv, job.head_dim)).bytes(UB, dtype) +
         vec::RowReducer::bytes(rows) +
         (piece_count(job) * (2 * job.preload + 5) + 1) *
             Capacity::per_row(rows).bytes(UB, DType::fp32) +
         out_bytes(job);
}

void run(const Job& job, Core& core) {
  Channels channels(job, core);
  core.kind() == CoreKind::cube ? run_cube(job, core, channels) : run_vector(job, core, channels);
}

}  // namespace cubesim::attention

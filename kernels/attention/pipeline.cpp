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
  const Shape widest{job.tile_q, std::max(job.tile_kv, job.head_dim)};
  Ring<L1> q(core, "q", 1, dtype, {job.tile_q, job.head_dim});
  Ring<L1> k(core, "k", 2, dtype, {job.head_dim, job.tile_kv});
  Ring<L1> v(core, "v", 2, dtype, {job.tile_kv, job.head_dim});
  Ring<L0C> sums(core, "sums", 2, DType::fp32, widest);
  Multiplier multiplier(core, dtype, widest);
  const auto send = [&](ToVectors& channel) {
    sums.publish();
    channel.send(sums.front());
    sums.pop();
  };

  const auto score = [&](const Step& step) {
    if (step.is_first()) q.push(job.q.matrix(step.matrix).block(step.queries, depth));
    k.push(job.k.matrix(step.matrix).block(step.keys, depth).transposed());
    const TileView<L1>& queries = q.front();
    multiplier.multiply(sums.acquire(), queries, k.front());
    k.pop();
    if (step.is_last) q.pop();
    send(channels.scores);
  };
  const auto weigh = [&](const Step& step) {
    v.push(job.v.matrix(step.matrix).block(step.keys, depth));
    const TileView<L1>& weights = channels.weights.receive({step.queries.size, step.keys.size});
    multiplier.multiply(sums.acquire(), weights, v.front());
    channels.weights.release();
    v.pop();
    send(channels.values);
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

void run_vector(const Job& job, Core& core, Channels& channels) {
  const Index rows = half_of(job.tile_q, 0).size;
  Ring<UB> narrow(core, "narrow", 1, job.o.dtype(), {rows, std::max(job.tile_kv, job.head_dim)},
                  kFromVector);
  Tile<UB> out(core, "out", DType::fp32, {rows, job.head_dim});
  Tile<UB> carried(core, "carried", DType::fp32, Capacity::per_row(rows));
  History peak(core, "peak", 2, rows);
  History decay(core, "decay", job.preload + 1, rows);
  History total(core, "total", job.preload + 2, rows);
  vec::RowReducer reducer(core, "reducer", DType::fp32, rows);

  const auto softmax = [&](const Step& step) {
    const Index now = step.number;
    TileView<UB>& x = channels.scores.receive({step.queries.size, step.keys.size});
    vec::mul(x, x, 1 / std::sqrt(static_cast<double>(job.head_dim)));
    const Index first_query =
        step.queries.begin + half_of(step.queries.size, core.sub_block()).begin;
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
    channels.weights.send(narrow.front(), step.queries.size);
    narrow.pop();
    reducer.sum(total[now], x);
    channels.scores.release();
    if (!step.is_first()) vec::add(total[now], total[now], carried);
  };
  const auto accumulate = [&](const Step& step) {
    if (!step.is_first()) vec::mul(out, out, decay[step.number]);
    const TileView<UB>& values = channels.values.receive({step.queries.size, job.head_dim});
    step.is_first() ? vec::convert(out, values) : vec::add(out, out, values);
    channels.values.release();
    if (!step.is_last) return;
    vec::div(out, out, total[step.number]);
    vec::convert(narrow.acquire(), out);
    narrow.publish();
    const Span own = half_of(step.queries.size, core.sub_block());
    store(job.o.matrix(step.matrix)
              .block({step.queries.begin + own.begin, own.size}, {0, job.head_dim}),
          narrow.front());
    narrow.pop();
  };
  for_each_step(job, core, softmax, accumulate);
}

}  // namespace

Index ub_bytes(const Job& job, DType dtype) {
  const Index rows = half_of(job.tile_q, 0).size;
  const auto wide = [&](Index cols) { return Capacity(rows, cols).bytes(UB, DType::fp32); };
  return job.scores.stages * wide(job.tile_kv) + (job.values.stages + 1) * wide(job.head_dim) +
         Capacity(rows, std::max(job.tile_kv, job.head_dim)).bytes(UB, dtype) +
         vec::RowReducer::bytes(rows) +
         (2 * job.preload + 6) * Capacity::per_row(rows).bytes(UB, DType::fp32);
}

void run(const Job& job, Core& core) {
  Channels channels(job, core);
  core.kind() == CoreKind::cube ? run_cube(job, core, channels) : run_vector(job, core, channels);
}

}  // namespace cubesim::attention

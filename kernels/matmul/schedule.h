#pragma once

#include "cubesim/kernels/matmul/job.h"
#include "cubesim/sim/data/balanced_cuts.h"

namespace cubesim::matmul {

/// A block of C that stays in L0C while a stretch of k is added up.
struct Pass {
  Index matrix;
  Span rows;
  Span cols;
  Span ks;
};

/// The largest pass: the L1 tile, or as many of its L0 tiles as L0C holds.
Shape pass_shape(const Job& job, const Chip& chip);

/// Walks the passes of one core. A copy walks on by itself, which is how loads run ahead.
class Passes {
 public:
  Passes(const Job& job, const Core& core);
  std::optional<Pass> next();

 private:
  const Job* job_;
  Shape shape_;
  Cuts slices_;
  TileShare tiles_;
  Index tile_ = 0;
  Index part_ = 0;
};

/// On a vector core: calls visit(sums, block of C) for its half of each tile, in the order in which
/// the cube core sends them. `visit` must release the channel.
template <class Visit>
void for_each_half_tile(const Job& job, const Core& core, ToVectors& channel, Visit visit) {
  Passes passes(job, core);
  while (const std::optional<Pass> pass = passes.next()) {
    for (const Span rows : Cuts(pass->rows, job.tile.m[0])) {
      for (const Span cols : Cuts(pass->cols, job.tile.n[0])) {
        visit(channel.receive({rows.size, cols.size}),
              job.c.matrix(pass->matrix)
                  .block(rows, cols)
                  .block(half_of(rows.size, core.sub_block()), {0, cols.size}));
      }
    }
  }
}

/// Walks the k of one pass, in pieces of at most `step`. No piece crosses the end of a panel: the
/// longer of A's and B's loads. With shuffle_k, each core starts at its own panel and wraps round.
class KWalk {
 public:
  KWalk() = default;
  KWalk(const Job& job, const Core& core, const Pass& pass, Index step);

  bool done() const { return left_ == 0; }
  Span next();

 private:
  BalancedCuts panels_{{0, 1}, 1, 1};
  Index next_panel_ = 0;
  Index step_ = 1;
  Index at_ = 0;
  Index panel_end_ = 0;
  Index left_ = 0;
};

}  // namespace cubesim::matmul

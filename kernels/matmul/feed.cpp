#include "cubesim/kernels/matmul/feed.h"

namespace cubesim::matmul {

Feed::Feed(const Job& job, Core& core, Operand operand)
    : job_(job),
      core_(core),
      is_a_(operand == Operand::a),
      ring_(core, is_a_ ? "a_l1" : "b_l1", job.stages.l1, job.a.dtype(), capacity(job, operand)),
      passes_(job, core) {
  enter_next_pass();
}

Capacity Feed::capacity(const Job& job, Operand operand) {
  const CubeTile& tile = job.tile;
  if (operand == Operand::b) return {tile.k[2], tile.n[1]};
  // The last L0 tile is read in whole fractals, even where it starts inside one.
  return {tile.m[1] - tile.m[0] + round_up(tile.m[0], kFractalRows), tile.k[1]};
}

void Feed::enter_next_pass() {
  pass_ = passes_.next();
  if (pass_) walk_ = KWalk(job_, core_, *pass_, job_.tile.k[is_a_ ? 1 : 2]);
  ++passes_entered_;
  loaded_before_pass_ = loaded_;
}

void Feed::load_next() {
  const Span ks = held_.emplace_back(walk_.next());
  if (is_a_) {
    ring_.push(job_.a.matrix(pass_->matrix).block(pass_->rows, ks));
  } else {
    ring_.push(job_.b.matrix(job_.shares_b ? 0 : pass_->matrix).block(ks, pass_->cols));
  }
  loaded_ += ks.size;
  if (walk_.done()) enter_next_pass();
}

void refill(Feed& a, Feed& b) {
  while (a.can_load() || b.can_load()) {
    // When both are due, A opens a pass and B goes first after that, as in the vendor's samples.
    const bool a_is_sooner =
        a.loaded() < b.loaded() || (a.loaded() == b.loaded() && a.at_start_of_pass());
    (a.can_load() && (a_is_sooner || !b.can_load()) ? a : b).load_next();
  }
}

}  // namespace cubesim::matmul

#pragma once

#include <deque>

#include "cubesim/kernels/matmul/schedule.h"

namespace cubesim::matmul {

/// One operand's way from GM to L1: a ring, and a walk over the schedule that runs ahead of the
/// cube by as many loads as the ring has stages.
class Feed {
 public:
  enum class Operand { a, b };
  Feed(const Job& job, Core& core, Operand operand);

  /// What one stage must hold.
  static Capacity capacity(const Job& job, Operand operand);

  /// Lets the walk enter one more pass. With `preload` it needs no leave.
  void begin_pass() { ++passes_allowed_; }
  bool can_load() const {
    return ring_.has_room() && pass_ && (job_.preload || passes_entered_ <= passes_allowed_);
  }
  void load_next();
  /// Orders the two feeds: the k loaded so far, and whether the next load is a pass's first.
  Index loaded() const { return loaded_; }
  bool at_start_of_pass() const { return loaded_ == loaded_before_pass_; }

  /// From the oldest load: `lines` (rows of A, columns of B, counted within the pass) by `ks`.
  TileView<L1> view(Span lines, Span ks, Where where = {}) {
    ks = ks.within(held_.front());
    return is_a_ ? ring_.front(where).view(lines, ks, where)
                 : ring_.front(where).view(ks, lines, where);
  }
  /// Frees the oldest load if it ends at `k`.
  void used_up_to(Index k, Where where = {}) {
    if (held_.front().end() != k) return;
    ring_.pop(where);
    held_.pop_front();
  }

 private:
  void enter_next_pass();

  const Job& job_;
  Core& core_;
  bool is_a_;
  Ring<L1> ring_;
  std::deque<Span> held_;
  Passes passes_;
  std::optional<Pass> pass_;
  KWalk walk_;
  Index passes_entered_ = 0;
  Index passes_allowed_ = 0;
  Index loaded_ = 0;
  Index loaded_before_pass_ = 0;
};

/// Issues every load that has a free stage, in the order in which the cube will need them.
void refill(Feed& a, Feed& b);

}  // namespace cubesim::matmul

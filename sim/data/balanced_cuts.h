#pragma once

#include "cubesim/sim/data/shape.h"

namespace cubesim {

/// A span cut into pieces of `step`. If that leaves a remainder, the last two pieces share what is
/// left, and meet a multiple of `unit` into it: 37 by 16 in units of 4 is 16, 12, 9.
///
/// No piece is empty, and one passes `step` only if `unit` does not divide `step`. With `unit`
/// equal to `step`, the pieces are those of Cuts.
class BalancedCuts {
 public:
  constexpr BalancedCuts(Span whole, Index step, Index unit)
      : whole_(whole),
        step_(step),
        size_((whole.size - 1) / step + 1),
        last_begin_((size_ - 1) * step) {
    if (size_ == 1 || whole.size - last_begin_ == step) return;
    last_begin_ -= step;
    const Index shared = whole.size - last_begin_;
    Index first = shared / 2 / unit * unit;
    if (shared - first > first + 1) first += unit;
    if (first < shared) {
      last_begin_ += first;
    } else {
      --size_;
    }
  }

  constexpr Index size() const { return size_; }
  constexpr Span operator[](Index i) const {
    return {whole_.begin + edge(i), edge(i + 1) - edge(i)};
  }

 private:
  constexpr Index edge(Index i) const {
    return i == size_ ? whole_.size : i == size_ - 1 ? last_begin_ : i * step_;
  }

  Span whole_;
  Index step_;
  Index size_;
  Index last_begin_;
};

}  // namespace cubesim

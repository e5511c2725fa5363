#pragma once

#include <algorithm>

#include "cubesim/sim/support/index.h"

namespace cubesim {

struct Shape {
  Index rows = 0;
  Index cols = 0;

  constexpr Shape transposed() const { return {cols, rows}; }
  bool operator==(const Shape&) const = default;
};

/// `size` consecutive indices along one axis.
struct Span {
  Index begin = 0;
  Index size = 0;

  constexpr Index end() const { return begin + size; }
  /// The same indices, counted from the start of `outer`.
  constexpr Span within(Span outer) const { return {begin - outer.begin, size}; }
  bool operator==(const Span&) const = default;
};

/// A span cut into pieces of one size, the last of which may be short.
///
///     for (Span rows : Cuts(m, 128)) ...
class Cuts {
 public:
  constexpr Cuts(Span whole, Index step) : whole_(whole), step_(step) {}
  constexpr Cuts(Index extent, Index step) : Cuts({0, extent}, step) {}

  constexpr Index size() const { return ceil_div(whole_.size, step_); }
  constexpr Span operator[](Index i) const {
    return {whole_.begin + i * step_, std::min(step_, whole_.size - i * step_)};
  }

  struct End {};
  struct Iterator {
    constexpr Span operator*() const { return {at, std::min(step, limit - at)}; }
    constexpr void operator++() { at += step; }
    constexpr bool operator!=(End /*end*/) const { return at < limit; }
    Index at, step, limit;
  };
  constexpr Iterator begin() const { return {whole_.begin, step_, whole_.end()}; }
  static constexpr End end() { return {}; }

 private:
  Span whole_;
  Index step_;
};

}  // namespace cubesim

#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "cubesim/sim/check/diagnostic.h"

namespace cubesim {

/// The diagnostics of one launch: one for each kind and pair of lines, with a count.
class Findings {
 public:
  /// Calls `describe` only the first time, since a fault in a loop comes by the million.
  /// `variant` keeps apart different faults of the same lines.
  template <class Describe>
  void add(Diagnostic::Kind kind, Where one, Where other, Describe describe, int variant = 0) {
    const Line a{one.line, one.file};
    const Line b{other.line, other.file};
    const auto [known, is_new] =
        positions_.try_emplace({kind, variant, std::min(a, b), std::max(a, b)}, list_.size());
    if (is_new) {
      add(describe());
    } else {
      ++list_[known->second].count;
    }
  }
  void add(Diagnostic diagnostic);

  bool has_race() const { return has_race_; }
  /// In order of time. Unwritten reads are left out beside a race, which would explain them.
  std::vector<Diagnostic> take();

 private:
  using Line = std::pair<int, std::string_view>;
  std::map<std::tuple<Diagnostic::Kind, int, Line, Line>, std::size_t> positions_;
  std::vector<Diagnostic> list_;
  bool has_race_ = false;
};

}  // namespace cubesim

#include "cubesim/sim/check/findings.h"

#include <algorithm>

namespace cubesim {

void Findings::add(Diagnostic diagnostic) {
  has_race_ |= diagnostic.kind == Diagnostic::Kind::race;
  list_.push_back(std::move(diagnostic));
}

std::vector<Diagnostic> Findings::take() {
  std::erase_if(list_, [&](const Diagnostic& diagnostic) {
    return has_race_ && diagnostic.kind == Diagnostic::Kind::unwritten_read;
  });
  std::ranges::stable_sort(list_, {}, &Diagnostic::cycle);
  positions_.clear();
  return std::move(list_);
}

}  // namespace cubesim

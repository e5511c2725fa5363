#include "cubesim/sim/trace/report.h"

#include <algorithm>

namespace cubesim {

Report::Status Report::status() const {
  if (ok()) return Status::ok;
  return diagnostics.front().kind == Diagnostic::Kind::invalid ? Status::invalid : Status::fault;
}

std::string Report::bound_by() const {
  return pipes.empty() ? "" : std::ranges::max_element(pipes, {}, &PipeUse::busy_ratio)->name;
}

double Report::busy_ratio(std::string_view pipe) const {
  const auto found = std::ranges::find(pipes, pipe, &PipeUse::name);
  return found == pipes.end() ? 0 : found->busy_ratio;
}

std::string_view name(Report::Status status) {
  constexpr std::array<std::string_view, 3> kNames{"ok", "fault", "invalid"};
  return kNames.at(static_cast<std::size_t>(status));
}

}  // namespace cubesim

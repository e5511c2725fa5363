#include "cubesim/sim/trace/report.h"

#include <algorithm>

#include "cubesim/sim/support/text.h"

namespace cubesim {

Report::Status Report::status() const {
  if (ok()) return Status::ok;
  return diagnostics.front().kind == Diagnostic::Kind::invalid ? Status::invalid : Status::fault;
}

std::string Report::bound_by() const {
  constexpr double kAboutAsBusy = 0.03;
  if (pipes.empty()) return "";
  const double busiest = std::ranges::max(pipes, {}, &PipeUse::busy_ratio).busy_ratio;
  const auto claim = [&](const PipeUse& pipe) {
    return pipe.busy_ratio + kAboutAsBusy >= busiest ? pipe.occupied_ratio : -1;
  };
  return std::ranges::max(pipes, {}, claim).name;
}

double Report::busy_ratio(std::string_view pipe) const {
  std::vector<std::string> names(pipes.size());
  std::ranges::transform(pipes, names.begin(), &PipeUse::name);
  return pipes[find_name("pipe", pipe, names)].busy_ratio;
}

std::string_view name(Report::Status status) {
  constexpr std::array<std::string_view, 3> kNames{"ok", "fault", "invalid"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::string pipe_name(Pipe pipe, CoreKind core, bool has_cube_cores) {
  const bool is_apart = has_cube_cores && core == CoreKind::vector && pipe != Pipe::V;
  return fmt::format("{}{}", is_apart ? "aiv_" : "", kUnitNames[pipe]);
}

}  // namespace cubesim

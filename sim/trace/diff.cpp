#include "cubesim/sim/trace/diff.h"

#include <cmath>

namespace cubesim::trace {
namespace {

template <class Value>
using Named = std::vector<std::pair<std::string, Value>>;

template <class Held, class Value>
std::vector<Diff::Change<Held>> changes(const Named<Value>& before, const Named<Value>& after) {
  std::vector<Diff::Change<Held>> all;
  std::map<std::string_view, std::size_t> positions;
  const auto change_of = [&](const std::string& name) -> Diff::Change<Held>& {
    const auto [known, is_new] = positions.try_emplace(name, all.size());
    if (is_new) all.push_back({name});
    return all[known->second];
  };
  for (const auto& [name, value] : before) change_of(name).before = value;
  for (const auto& [name, value] : after) change_of(name).after = value;
  std::erase_if(all, [](const auto& change) { return change.before == change.after; });
  return all;
}

std::vector<Diff::Change<double>> ranked(const Named<double>& before, const Named<double>& after) {
  std::vector<Diff::Change<double>> all = changes<double>(before, after);
  std::ranges::stable_sort(all, std::greater{}, [](const Diff::Change<double>& change) {
    return std::abs(change.after - change.before);
  });
  return all;
}

Named<ParamValue> settings_of(const Trace& trace) {
  Named<ParamValue> settings{{"kernel", trace.report.kernel},
                             {"chip", trace.report.chip},
                             {"chip.cube_cores", trace.chip.cube_cores},
                             {"chip.clock_mhz", trace.chip.clock_mhz},
                             {"chip.hbm reachable GB/s", trace.chip.hbm_gb_per_s},
                             {"chip.l2.bytes", trace.chip.l2_bytes},
                             {"chip.l2 reachable GB/s", trace.chip.l2_gb_per_s}};
  settings.insert(settings.end(), trace.report.params.begin(), trace.report.params.end());
  return settings;
}

Named<double> states_of(const Analysis& analysis) {
  Named<double> states;
  for (const PipeAccount& pipe : analysis.accounting.pipes) {
    for (int state = 0; state < static_cast<int>(State::done); ++state) {
      states.emplace_back(
          fmt::format("{} {}", pipe.name, kStateNames.at(state)),
          analysis.trace.microseconds(pipe.cycles.at(state)) / static_cast<double>(pipe.cores));
    }
  }
  return states;
}

Named<double> lines_of(const Analysis& analysis) {
  Named<double> lines;
  for (const LineTime& line : critical_lines(analysis))
    lines.emplace_back(line.code, analysis.trace.microseconds(line.critical));
  return lines;
}

std::vector<Finding> only_in(const Analysis& one, const Analysis& other) {
  std::vector<Finding> findings = one.findings;
  std::erase_if(findings, [&](const Finding& finding) {
    return std::ranges::find(other.findings, finding.kind, &Finding::kind) != other.findings.end();
  });
  return findings;
}

}  // namespace

Diff::Diff(const Analysis& before, const Analysis& after)
    : before(before),
      after(after),
      settings(
          changes<std::optional<ParamValue>>(settings_of(before.trace), settings_of(after.trace))),
      states(ranked(states_of(before), states_of(after))),
      lines(ranked(lines_of(before), lines_of(after))),
      gone(only_in(before, after)),
      added(only_in(after, before)) {}

}  // namespace cubesim::trace

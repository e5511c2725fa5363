#include "cubesim/sim/trace/analysis.h"

#include <fmt/format.h>

#include "cubesim/sim/trace/findings.h"

namespace cubesim::trace {
namespace {

std::vector<LineTime> time_by_line(const Analysis& analysis) {
  const Trace& trace = analysis.trace;
  std::vector<Index> counts(trace.operations.size());
  std::vector<Cycles> critical(trace.operations.size());
  for (const Core& core : trace.cores) {
    for (const std::vector<Slice>& lane : core.lanes) {
      for (const Slice& slice : lane) ++counts[slice.operation];
    }
  }
  for (const Step& step : analysis.path) {
    if (step.slice != nullptr) critical[step.slice->operation] += step.cycles.size;
  }

  std::map<std::string_view, LineTime> by_code;
  for (std::size_t i = 0; i < trace.operations.size(); ++i) {
    const Operation& operation = trace.operations[i];
    LineTime& line = by_code[operation.code];
    line.code = operation.code;
    line.count += counts[i];
    line.critical += critical[i];
    if (std::ranges::find(line.instructions, operation.name) == line.instructions.end())
      line.instructions.push_back(operation.name);
  }
  for (const Charge& charge : analysis.accounting.charges) {
    if (charge.code.empty() || charge.state == State::starved) continue;
    LineTime& line = by_code[charge.code];
    (charge.state == State::flag ? line.waiting : line.busy) += charge.cycles;
  }
  std::vector<LineTime> lines;
  lines.reserve(by_code.size());
  for (auto& [code, line] : by_code) lines.push_back(std::move(line));
  std::ranges::stable_sort(lines, std::greater{}, [](const LineTime& line) {
    return std::pair(line.critical, line.busy);
  });
  return lines;
}

Balance balance_of(const Analysis& analysis) {
  const Trace& trace = analysis.trace;
  const bool has_cubes = trace.cores.empty() || trace.cores.front().id.kind == CoreKind::cube;
  // A cube core and its vector cores work as one.
  std::map<int, Cycles> times;
  for (std::size_t i = 0; i < trace.cores.size(); ++i) {
    const CoreAccount& account = analysis.accounting.cores[i];
    if (!account.has_work) continue;
    const CoreId id = trace.cores[i].id;
    Cycles& time = times[has_cubes ? group_of(id) : pid_of(id)];
    time = std::max(time, account.active);
  }
  Balance balance{.working = std::ssize(times),
                  .available = trace.report.ranks * trace.chip.cube_cores *
                               (has_cubes ? 1 : kVectorCoresPerCube)};
  if (times.empty()) return balance;
  balance.shortest = kMaxCycles;
  for (const auto& [core, time] : times) {
    balance.shortest = std::min(balance.shortest, time);
    balance.longest = std::max(balance.longest, time);
    balance.mean += time;
  }
  balance.mean /= balance.working;
  return balance;
}

std::optional<Roofline> roofline_of(const Trace& trace) {
  const Report& report = trace.report;
  const bool uses_cube = trace.cube.operations > 0;
  const Arithmetic& work = uses_cube ? trace.cube : trace.vector;
  if (!report.finished || work.peak_cycles <= 0) return std::nullopt;
  // A kernel that states its FLOPs leaves out the work that it only does for padding.
  Roofline roofline{.unit = uses_cube ? "FLOP" : "op",
                    .achieved = uses_cube && report.tflops > 0
                                    ? report.tflops
                                    : work.operations / report.time_us * 1e-6,
                    .peak = work.operations / work.peak_cycles * static_cast<double>(report.ranks) *
                            trace.chip.clock_mhz * 1e-6};
  roofline.attainable = roofline.peak;
  if (report.hbm_bytes == 0) return roofline;
  const double intensity =
      roofline.achieved * 1e6 * report.time_us / static_cast<double>(report.hbm_bytes);
  roofline.intensity = intensity;
  roofline.attainable = std::min(roofline.peak, intensity * trace.chip.hbm_gb_per_s * 1e-3);
  return roofline;
}

std::string verdict_on(const Analysis& analysis) {
  constexpr double kWorthNaming = 0.05;
  constexpr double kSaturated = 0.8;
  const Trace& trace = analysis.trace;
  const Report& report = trace.report;
  if (!report.finished) return "The launch stopped at a fault; the trace ends there.";
  const auto share = [&](auto cycles) {
    return static_cast<double>(cycles) / static_cast<double>(std::max<Cycles>(report.cycles, 1));
  };
  std::vector<std::string> places;
  for (const auto& [place, cycles] : time_by_place(trace, analysis.path)) {
    if (share(cycles) >= kWorthNaming)
      places.push_back(fmt::format("{:.0f}% {}", 100 * share(cycles), place));
  }
  std::string text = fmt::format("The critical path is {}.", fmt::join(places, ", "));
  const double hbm = share(trace.chip.hbm_cycles(report.hbm_bytes));
  const double l2 = share(trace.chip.l2_cycles(report.gm_bytes));
  if (std::max(hbm, l2) >= kSaturated) {
    return text + fmt::format(" {} runs at {:.0f}% of its rate, so only less traffic will help.",
                              hbm >= l2 ? "HBM" : "L2", 100 * std::max(hbm, l2));
  }
  if (report.pipes.empty()) return text;
  const Report::PipeUse fullest =
      std::ranges::max(report.pipes, {}, &Report::PipeUse::occupied_ratio);
  return text + (fullest.occupied_ratio >= kSaturated
                     ? fmt::format(" {} is occupied for {:.0f}% of a core's time.", fullest.name,
                                   100 * fullest.occupied_ratio)
                     : fmt::format(" No pipe is occupied for more than {:.0f}% of a core's time.",
                                   100 * fullest.occupied_ratio));
}

}  // namespace

Analysis::Analysis(const Trace& trace)
    : trace(trace), accounting(account(trace)), path(critical_path(trace)) {
  lines = time_by_line(*this);
  balance = balance_of(*this);
  roofline = roofline_of(trace);
  verdict = verdict_on(*this);
  if (trace.report.finished) findings = find_losses(*this);
}

std::vector<LineTime> critical_lines(const Analysis& analysis) {
  std::vector<LineTime> lines = analysis.lines;
  for (const Step::Kind kind : {Step::Kind::launch, Step::Kind::outside}) {
    LineTime& line = lines.emplace_back(LineTime{std::string(name(kind))});
    for (const Step& step : analysis.path)
      line.critical += step.kind == kind ? step.cycles.size : 0;
  }
  std::erase_if(lines, [](const LineTime& line) { return line.critical == 0; });
  std::ranges::stable_sort(lines, std::greater{}, &LineTime::critical);
  return lines;
}

}  // namespace cubesim::trace

#include <fmt/format.h>

#include <cmath>
#include <span>

#include "cubesim/sim/support/text.h"
#include "cubesim/sim/trace/diff.h"

namespace cubesim::trace {
namespace {

constexpr std::size_t kRows = 12;

std::string labelled(std::string_view label, std::string_view value) {
  return fmt::format("  {:<12}{}\n", label, value);
}

std::string title(const Trace& trace) {
  const Report& report = trace.report;
  const std::string selection = trace.describe_selection();
  return fmt::format("{} on {}: {} {:.2f} us ({} cycles)\n{}{}", report.kernel, report.chip,
                     report.finished ? "it takes" : "it stopped at a fault after",
                     trace.microseconds(report.cycles), report.cycles, selection,
                     selection.empty() ? "" : "\n");
}

std::string shares_table(const Analysis& analysis) {
  std::string text = fmt::format("  {:<12}{:>8}\n", "pipe", fmt::join(kStateNames, ""));
  for (const PipeAccount& pipe : analysis.accounting.pipes) {
    if (pipe.cycles[State::done] == pipe.cores * analysis.trace.span().size) continue;
    text += fmt::format("  {:<12}", pipe.name);
    for (const Cycles cycles : pipe.cycles)
      text += fmt::format("{:7.1f}%", 100 * analysis.share(cycles, pipe.cores));
    text += '\n';
  }
  return text;
}

std::string describe(const Roofline& roofline) {
  const bool under_the_peak = roofline.attainable < roofline.peak;
  return fmt::format(
      "{:.4g} T{}/s {}: {:.0f}% of the {:.4g} that {} allows", roofline.achieved, roofline.unit,
      roofline.intensity ? fmt::format("at {:.4g} for each byte of HBM", *roofline.intensity)
                         : "with no HBM traffic",
      100 * roofline.achieved / roofline.attainable, roofline.attainable,
      under_the_peak ? "HBM" : "the chip's peak");
}

std::string describe(const Analysis& analysis, const Finding& finding) {
  return fmt::format("{}\n     at    {}\n     fix   {}\n     gain  up to {:.2f} us ({:.0f}%)\n",
                     finding.message, finding.code, finding.fix,
                     analysis.trace.microseconds(finding.gain), 100 * analysis.share(finding.gain));
}

std::string more(std::size_t rows) {
  return rows > kRows ? fmt::format("  and {} more, which --json lists\n", rows - kRows) : "";
}

template <class Row>
std::span<const Row> first_rows(const std::vector<Row>& rows) {
  return std::span(rows).first(std::min(rows.size(), kRows));
}

std::string changes_table(std::string_view heading, std::vector<Diff::Change<double>> changes) {
  constexpr double kInvisible = 0.005;
  std::erase_if(changes,
                [&](const auto& row) { return std::abs(row.after - row.before) < kInvisible; });
  if (changes.empty()) return "";
  std::string text =
      fmt::format("\n  {:>10}{:>10}{:>10}  {}\n", "before", "after", "change", heading);
  for (const auto& [name, before, after] : first_rows(changes))
    text += fmt::format("  {:10.2f}{:10.2f}{:+10.2f}  {}\n", before, after, after - before, name);
  return text + more(changes.size());
}

}  // namespace

std::string summary_text(const Analysis& analysis) {
  const Trace& trace = analysis.trace;
  const Report& report = trace.report;
  const Balance& balance = analysis.balance;
  std::string text = fmt::format("{}{}\n\n", title(trace), analysis.verdict);
  for (const Diagnostic& fault : report.diagnostics) text += to_string(fault) + "\n\n";
  if (report.finished) text += labelled("bound by", report.bound_by());
  text += labelled(
      "cores", fmt::format("{} of {} have work: {:.2f} to {:.2f} us each, {:.2f} on average",
                           balance.working, balance.available, trace.microseconds(balance.shortest),
                           trace.microseconds(balance.longest), trace.microseconds(balance.mean)));
  text += labelled("memory", describe_traffic(report));
  if (analysis.roofline) text += labelled("roofline", describe(*analysis.roofline));
  text += fmt::format("\n{}\n", shares_table(analysis));
  if (!report.finished) return text;
  if (analysis.findings.empty())
    return text + "No findings: no known cause costs 2% of the time.\n";
  text += "Findings\n";
  for (std::size_t i = 0; i < analysis.findings.size(); ++i)
    text += fmt::format("  {}. {}", i + 1, describe(analysis, analysis.findings[i]));
  return text;
}

std::string stalls_text(const Analysis& analysis) {
  constexpr double kNegligible = 0.01;
  std::string text = fmt::format("{}\n{}", title(analysis.trace), shares_table(analysis));
  for (const PipeAccount& pipe : analysis.accounting.pipes) {
    std::vector<Charge> stalls = analysis.accounting.charges;
    std::erase_if(stalls, [&](const Charge& charge) {
      return charge.pipe != pipe.name || charge.state == State::busy ||
             analysis.share(charge.cycles, pipe.cores) < kNegligible;
    });
    if (!stalls.empty()) text += fmt::format("\n{}\n", pipe.name);
    for (const Charge& stall : first_rows(stalls)) {
      const std::string row =
          fmt::format("{:<9}{:<20}{}", kStateNames[stall.state], stall.cause, stall.code);
      text += fmt::format("  {:5.1f}%  {}\n", 100 * analysis.share(stall.cycles, pipe.cores),
                          trim(row));
    }
    text += more(stalls.size());
  }
  return text;
}

std::string critical_path_text(const Analysis& analysis) {
  const Trace& trace = analysis.trace;
  const auto row = [&](Cycles cycles, std::string_view what) {
    return fmt::format("  {:10}{:7.1f}%  {}\n", cycles,
                       100.0 * static_cast<double>(cycles) /
                           static_cast<double>(std::max<Cycles>(trace.report.cycles, 1)),
                       trim(what));
  };
  std::vector<std::string_view> cores;
  for (const Step& step : analysis.path) {
    if (step.core >= 0 && std::ranges::find(cores, trace.cores[step.core].name) == cores.end())
      cores.push_back(trace.cores[step.core].name);
  }
  std::string text = fmt::format("{}The critical path has {} steps{}{}.\n\n  {:>10}{:>8}  pipe\n",
                                 title(trace), analysis.path.size(), cores.empty() ? "" : ", on ",
                                 fmt::join(cores, ", "), "cycles", "share");
  for (const auto& [place, cycles] : time_by_place(trace, analysis.path))
    text += row(cycles, place);
  text += fmt::format("\n  {:>10}{:>8}  line\n", "cycles", "share");
  const std::vector<LineTime> lines = critical_lines(analysis);
  for (const LineTime& line : first_rows(lines))
    text +=
        row(line.critical, fmt::format("{}  {}", line.code, fmt::join(line.instructions, ", ")));
  return text + more(lines.size());
}

std::string diff_text(const Diff& diff) {
  const Trace& before = diff.before.trace;
  const Trace& after = diff.after.trace;
  std::string text = fmt::format("before: {}after:  {}\n", title(before), title(after));
  if (!before.report.finished || !after.report.finished)
    return text + "A run that stopped early has no time to compare.\n";
  const double was = before.microseconds(before.report.cycles);
  const double is = after.microseconds(after.report.cycles);
  text += labelled(
      "time", fmt::format("{:+.2f} us ({:+.1f}%)", is - was, was > 0 ? 100 * (is - was) / was : 0));
  const auto changed = [&](std::string_view label, const std::string& one,
                           const std::string& other) {
    if (one != other) text += fmt::format("  {:<11} {} -> {}\n", label, one, other);
  };
  const auto shown = [](const std::optional<ParamValue>& value) {
    return value ? to_string(*value) : "none";
  };
  for (const auto& change : diff.settings)
    changed(change.name, shown(change.before), shown(change.after));
  changed("bound by", before.report.bound_by(), after.report.bound_by());
  changed("GM traffic", format_bytes(before.report.gm_bytes), format_bytes(after.report.gm_bytes));
  changed("HBM traffic", format_bytes(before.report.hbm_bytes),
          format_bytes(after.report.hbm_bytes));
  text += changes_table("us on the critical path", diff.lines);
  text += changes_table("us of a core's pipe", diff.states);
  if (!diff.gone.empty() || !diff.added.empty()) text += '\n';
  for (const Finding& finding : diff.gone) text += labelled("gone", finding.message);
  for (const Finding& finding : diff.added) text += labelled("new", finding.message);
  return text;
}

}  // namespace cubesim::trace

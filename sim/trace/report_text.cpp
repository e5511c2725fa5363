#include <cmath>

#include "cubesim/sim/support/text.h"
#include "cubesim/sim/trace/report.h"

namespace cubesim {
namespace {

constexpr std::size_t kWidth = 96;

std::string bar(double ratio) {
  constexpr int kCells = 30;
  const auto full = std::lround(ratio * kCells);
  std::string text;
  for (int i = 0; i < kCells; ++i) text += i < full ? "█" : "░";
  return text;
}

std::string wrapped_params(const Report& report) {
  std::string text;
  std::size_t column = kWidth;
  for (const auto& [key, value] : report.params) {
    const std::string entry = fmt::format(" {}={}", key, to_string(value));
    if (column + entry.size() > kWidth) {
      text += "\n ";
      column = 1;
    }
    text += entry;
    column += entry.size();
  }
  return text;
}

std::string explain_bound(const Report& report) {
  constexpr double kSaturated = 0.7;
  const std::string pipe = report.bound_by();
  const double ratio = report.busy_ratio(pipe);
  std::string text = fmt::format("{}, busy {:.0f}% of the time", pipe, 100 * ratio);
  if (report.hbm_utilisation > kSaturated)
    return text + fmt::format(", with HBM at {:.0f}%", 100 * report.hbm_utilisation);
  if (ratio < kSaturated) text += "; the pipes mostly wait for each other";
  return text;
}

std::string_view verdict(const Report& report) {
  if (report.verified)
    return *report.verified ? "yes, the outputs match the reference"
                            : "NO, the outputs differ from the reference";
  return "not compared";
}

}  // namespace

std::string describe_traffic(const Report& report) {
  return fmt::format(
      "{} to and from cores, {} of HBM traffic, {:.1f}% L2 read hits{}",
      format_bytes(report.gm_bytes), format_bytes(report.hbm_bytes), 100 * report.l2_hit_ratio,
      report.ranks > 1 ? fmt::format(", {} between chips", format_bytes(report.link_bytes)) : "");
}

std::string describe_faults(const Report& report) {
  constexpr std::size_t kMaxShown = 20;
  std::string text;
  for (std::size_t i = 0; i < std::min(report.diagnostics.size(), kMaxShown); ++i)
    text += to_string(report.diagnostics[i]) + '\n';
  if (report.diagnostics.size() > kMaxShown)
    text += fmt::format("and {} more, which the JSON report lists\n",
                        report.diagnostics.size() - kMaxShown);
  return text;
}

std::string to_text(const Report& report) {
  std::string text =
      fmt::format("{} on {}{}\n", report.kernel, report.chip, wrapped_params(report));
  if (!report.tile_text.empty()) text += fmt::format("  {}\n", trim(report.tile_text));
  text += '\n';
  const auto line = [&](std::string_view label, std::string_view value) {
    text += fmt::format("  {:<12}{}\n", label, value);
  };
  if (report.finished) {
    line("time", fmt::format("{:.2f} us ({} cycles, {} instructions)", report.time_us,
                             report.cycles, report.instructions));
    if (report.peak_tflops > 0) {
      line("compute",
           fmt::format("{:.4g} TFLOPS, {:.1f}% of the chip's peak of {:.1f}", report.tflops,
                       100 * report.tflops / report.peak_tflops, report.peak_tflops));
    }
    line("memory", describe_traffic(report));
    line("bound by", explain_bound(report));
    text += '\n';
    for (const Report::PipeUse& pipe : report.pipes) {
      if (pipe.busy_ratio > 0)
        line(pipe.name,
             fmt::format("{} {:5.1f}% busy", bar(pipe.busy_ratio), 100 * pipe.busy_ratio));
    }
    text += '\n';
    for (const Report::BufferUse& use : report.buffers) {
      if (use.used_bytes == 0) continue;
      line(name(use.buffer),
           fmt::format(
               "{} {} of {}",
               bar(static_cast<double>(use.used_bytes) / static_cast<double>(use.capacity_bytes)),
               format_bytes(use.used_bytes), format_bytes(use.capacity_bytes)));
    }
    text += '\n';
  } else {
    line("time",
         fmt::format("unknown: the launch stopped after {} instructions", report.instructions));
  }
  line("verified", verdict(report));
  const std::size_t faults = report.diagnostics.size();
  line("status",
       report.ok() ? "ok" : fmt::format("fault, with {} error{}", faults, faults == 1 ? "" : "s"));
  return text;
}

}  // namespace cubesim

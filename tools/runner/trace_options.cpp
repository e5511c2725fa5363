#include "cubesim/tools/runner/trace_options.h"

#include <cmath>

#include "cubesim/sim/support/text.h"

namespace cubesim {
namespace {

std::vector<Span> parse_cores(std::string_view text) {
  std::vector<Span> cores;
  for (const std::string_view piece : split(text, ',')) {
    const std::vector<std::string_view> ends = split(piece, '-');
    if (ends.empty() || ends.size() > 2 || ends.front().empty() || ends.back().empty())
      refuse("'{}' is not a list of cores such as 0-3,7", text);
    const Index first = parse_integer(ends.front());
    const Index last = parse_integer(ends.back());
    if (last < first) refuse("'{}' ends before it starts", piece);
    cores.push_back({first, std::min<Index>(last - first, INT32_MAX) + 1});
  }
  return cores;
}

Span parse_window(std::string_view text, const Chip& chip) {
  const std::vector<std::string_view> ends = split(text, ':');
  if (ends.size() != 2) refuse("'{}' is not FROM:TO, in microseconds", text);
  const auto cycle = [&](std::string_view time, Cycles otherwise) -> Cycles {
    if (time.empty()) return otherwise;
    const double cycles = parse_real(time) * chip.clock_mhz;
    if (!(cycles >= 0)) refuse("'{}' is before the launch", time);
    return std::llround(std::min(cycles, static_cast<double>(trace::kMaxCycles)));
  };
  const Cycles begin = cycle(ends[0], 0);
  const Cycles end = cycle(ends[1], trace::kMaxCycles);
  if (end <= begin) refuse("'{}' ends before it starts", text);
  return {begin, end - begin};
}

}  // namespace

TraceWriter::Options trace_options(const RunRequest& request, const Chip& chip) {
  const RunOptions& given = request.options;
  if (given.asks_for_trace() && !given.trace.given())
    refuse(
        "trace_cores, trace_window and trace_no_source need a trace; name its file with --trace");
  TraceWriter::Options options{.with_sources = !given.trace_no_source};
  if (!is_kernel_source(request.kernel.value)) options.sources = stock_kernel_sources();
  if (given.trace_cores.given()) {
    options.selection.cores = Setting{given.trace_cores.name(), ""}.blame(
        [&] { return parse_cores(*given.trace_cores); });
  }
  if (given.trace_window.given()) {
    options.selection.window = Setting{given.trace_window.name(), ""}.blame(
        [&] { return parse_window(*given.trace_window, chip); });
  }
  return options;
}

}  // namespace cubesim

#include <fmt/format.h>

#include "cubesim/sim/trace/analysis.h"

namespace cubesim::trace {
namespace {

struct Column {
  CoreKind kind;
  Pipe pipe;
  std::string_view name;
};

constexpr auto kColumns = std::to_array<Column>({
    {CoreKind::cube, Pipe::M, "cube"},
    {CoreKind::cube, Pipe::S, "scalar"},
    {CoreKind::cube, Pipe::MTE1, "mte1"},
    {CoreKind::cube, Pipe::MTE2, "mte2"},
    {CoreKind::cube, Pipe::MTE3, "mte3"},
    {CoreKind::cube, Pipe::FIX, "fixpipe"},
    {CoreKind::vector, Pipe::V, "vec"},
    {CoreKind::vector, Pipe::S, "scalar"},
    {CoreKind::vector, Pipe::MTE2, "mte2"},
    {CoreKind::vector, Pipe::MTE3, "mte3"},
});

// Calls cell(heading, value) for the columns of one kind of core.
template <class Cell>
void for_each_cell(const Trace& trace, CoreKind kind, const Core& core, const CoreAccount& account,
                   Cell cell) {
  const std::string_view prefix = kind == CoreKind::cube ? "aic" : "aiv";
  const auto real = [&](std::string_view column, std::string_view figure, double value) {
    cell(fmt::format("{}_{}{}", prefix, column, figure), fmt::format("{:.6f}", value));
  };
  const auto over = [](double part, double whole) { return whole > 0 ? part / whole : 0; };
  const double active = trace.microseconds(account.active);
  real("time", "(us)", active);
  cell(fmt::format("{}_total_cycles", prefix), std::to_string(account.active));
  for (const Column& column : kColumns) {
    if (column.kind != kind) continue;
    const PerState<Cycles>& states = account.pipes[column.pipe];
    const double busy = trace.microseconds(states[State::busy] + states[State::memory]);
    real(column.name, "_time(us)", busy);
    real(column.name, "_ratio", over(busy, active));
    if (!column.name.starts_with("mte") && column.pipe != Pipe::FIX) continue;
    double bytes = 0;
    for (const Slice& slice : core.lanes[column.pipe])
      bytes += static_cast<double>(trace.operation_of(slice).bytes);
    real(column.name, "_active_bw(GB/s)", over(bytes, 1000 * busy));
  }
  cell(fmt::format("{}_icache_miss_rate", prefix), "NA");
}

}  // namespace

std::string pipe_utilization_csv(const Analysis& analysis) {
  const Trace& trace = analysis.trace;
  constexpr std::array kKinds{CoreKind::cube, CoreKind::vector};
  std::string text = "block_id,sub_block_id";
  for (const CoreKind kind : kKinds) {
    for_each_cell(trace, kind, {}, {}, [&](const std::string& heading, const std::string&) {
      text += fmt::format(",{}", heading);
    });
  }
  if (trace.report.ranks > 1) text += ",rank";
  for (std::size_t i = 0; i < trace.cores.size(); ++i) {
    const CoreId id = trace.cores[i].id;
    const bool is_paired = id.kind != trace.cores.front().id.kind;
    text += fmt::format("\n{},{}{}", is_paired ? cluster_of(id) : id.index, name(id.kind),
                        is_paired ? id.index % kVectorCoresPerCube : 0);
    for (const CoreKind kind : kKinds) {
      for_each_cell(trace, kind, trace.cores[i], analysis.accounting.cores[i],
                    [&](const std::string&, const std::string& value) {
                      text += fmt::format(",{}", kind == id.kind ? value : "NA");
                    });
    }
    if (trace.report.ranks > 1) text += fmt::format(",{}", id.rank);
  }
  return text + '\n';
}

}  // namespace cubesim::trace

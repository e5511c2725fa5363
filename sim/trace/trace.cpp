#include "cubesim/sim/trace/trace.h"

#include <fmt/format.h>

namespace cubesim::trace {

CoreId core_of(int pid) {
  const int rank = (pid - 1) / kPidsPerRank;
  const int cluster = (pid - 1) % kPidsPerRank / kCoresPerCluster;
  const int place = (pid - 1) % kCoresPerCluster;
  if (place == 0) return {CoreKind::cube, cluster, rank};
  return {CoreKind::vector, cluster * kVectorCoresPerCube + place - 1, rank};
}

std::string process_name(CoreId core, Index ranks) {
  const std::string rank = ranks > 1 ? fmt::format("rank{}.", core.rank) : "";
  if (core.kind == CoreKind::cube) return fmt::format("{}core{}.cubecore0", rank, core.index);
  return fmt::format("{}core{}.veccore{}", rank, cluster_of(core),
                     core.index % kVectorCoresPerCube);
}

bool Selection::keeps(CoreId core) const {
  const int cluster = cluster_of(core);
  return cores.empty() || std::ranges::any_of(cores, [&](Span some) {
           return some.begin <= cluster && cluster < some.end();
         });
}

Span Trace::span() const {
  if (!selection.window) return {0, report.cycles};
  const Cycles begin = std::min(selection.window->begin, report.cycles);
  return {begin, std::min(selection.window->end(), report.cycles) - begin};
}

std::string Trace::describe_selection() const {
  std::vector<std::string> ranges;
  ranges.reserve(selection.cores.size());
  for (const Span some : selection.cores) {
    ranges.push_back(some.size == 1 ? std::to_string(some.begin)
                                    : fmt::format("{}-{}", some.begin, some.end() - 1));
  }
  std::vector<std::string> parts;
  if (!ranges.empty()) parts.push_back(fmt::format("cores {}", fmt::join(ranges, ",")));
  if (selection.window) {
    parts.push_back(fmt::format("the time from {:.6g} to {:.6g} us",
                                microseconds(selection.window->begin),
                                microseconds(selection.window->end())));
  }
  if (parts.empty()) return "";
  return fmt::format("The trace keeps only {}.", fmt::join(parts, ", and "));
}

std::string Trace::pipe_name(const Core& core, Pipe pipe) const {
  return cubesim::pipe_name(pipe, core.id.kind, cores.front().id.kind == CoreKind::cube);
}

}  // namespace cubesim::trace

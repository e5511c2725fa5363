#pragma once

// A trace file in memory. docs/traces.md describes the file.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cubesim/sim/data/shape.h"
#include "cubesim/sim/trace/event.h"
#include "cubesim/sim/trace/report.h"

namespace cubesim::trace {

inline constexpr int kFormat = 1;
inline constexpr std::string_view kOpening = R"({"displayTimeUnit":"ns","traceEvents":[)";
/// The rows of the vendor's timeline.
inline constexpr PerPipe<std::string_view> kLaneNames{
    {"SCALAR", "MTE1", "MTE2", "MTE3", "CUBE", "VECTOR", "FIXP"}};

inline constexpr int kPidsPerRank = kCoresPerCluster * kMaxCubeCores;
inline constexpr int kMaxPid = kMaxRanks * kPidsPerRank;
/// Sums over all the pipes of a run this long still fit in an Index.
inline constexpr Cycles kMaxCycles = Cycles{1} << 42;

/// The number of a cube core, which also stands for its two vector cores.
constexpr int cluster_of(CoreId core) {
  return core.kind == CoreKind::cube ? core.index : core.index / kVectorCoresPerCube;
}
constexpr int pid_of(CoreId core) {
  const int place = core.kind == CoreKind::cube ? 0 : 1 + core.index % kVectorCoresPerCube;
  return 1 + kPidsPerRank * core.rank + kCoresPerCluster * cluster_of(core) + place;
}
/// The same for a cube core and its vector cores, and for no others on any chip.
constexpr int group_of(CoreId core) { return (pid_of(core) - 1) / kCoresPerCluster; }
CoreId core_of(int pid);
/// Perfetto takes a thread id to be unique over all processes.
constexpr int tid_of(int pid, Pipe pipe) { return 10 * pid + static_cast<int>(pipe); }
/// "core3.veccore0", or among several ranks "rank1.core3.veccore0".
std::string process_name(CoreId core, Index ranks);

/// What many slices have in common: the instruction, its line and its operands.
struct Operation {
  enum class Kind : std::uint8_t { work, set, wait, barrier, barrier_all, other };

  bool uses_gm() const { return burst > 0; }

  std::string name;
  Kind kind = Kind::other;
  std::string code;   // "FILE:LINE"
  std::string flag;   // "MTE2->MTE1 id 0"
  std::string src;    // "GM a", "L0A a[0], L0B b[0]", or "UB 0x100" for bytes of no tile
  std::string dst;    // likewise
  std::string shape;  // "128x256x64 fp16"
  Index bytes = 0;
  Index elements = 0;       // that a vector instruction computes
  Index burst = 0;          // the bytes of GM that lie together; 0 unless it copies to or from GM
  bool misaligned = false;  // those straddle more of L2's sectors than they must
};

/// One instruction.
struct Slice {
  Cycles start = 0;
  Cycles free = 0;     // when its pipe can start the next
  Cycles end = 0;      // when its results are in place
  Cycles until = 0;    // when the instruction `after` let it go on, if that was after its start
  Serial seq = 0;      // its place in its core's program
  Serial after = 0;    // what it waited for: a set, or the other side of a unit flag; 0 for nothing
  int after_core = 0;  // in Trace::cores, or -1 for one that was not kept
  Serial issued_after = -1;  // see Event
  int operation = 0;
  Cycles stalled = 0;  // see Losses
  Cycles wasted = 0;
  Index refetched = 0;
};

struct Core {
  CoreId id;
  std::string name;  // "core3.veccore0"
  std::vector<BlockRun> blocks;
  PerPipe<std::vector<Slice>> lanes;  // each in order
};

/// The bytes of a buffer that went by one name.
struct TileUse {
  Space buffer;
  std::string name;  // empty for bytes of no tile
  Span bytes;
};

/// Bytes moved in each stretch of the run, by all cores.
struct Traffic {
  Cycles stretch = 1;
  std::vector<double> hbm;
  std::vector<double> l2_read;
  std::vector<double> l2_write;
  Index refetched_bytes = 0;  // read from HBM although L2 had held them
};

/// What one kind of unit computed in the whole run.
struct Arithmetic {
  double operations = 0;
  double peak_cycles = 0;  // that the whole chip would need for them at its peak
};

/// The part of a run that a trace keeps.
struct Selection {
  bool keeps(CoreId core) const;

  std::vector<Span> cores;     // by cluster_of(); empty for all
  std::optional<Span> window;  // in cycles
};

/// The figures of the chip that analyses need. The rates are of all ranks together.
struct ChipLimits {
  /// The least time that these bytes take, for all cores together.
  double hbm_cycles(Index bytes) const { return cycles_at(hbm_gb_per_s, bytes); }
  double l2_cycles(Index bytes) const { return cycles_at(l2_gb_per_s, bytes); }
  double cycles_at(double gb_per_s, Index bytes) const {
    return static_cast<double>(bytes) * clock_mhz / (1000 * gb_per_s);
  }

  double clock_mhz = 1;
  Index cube_cores = 1;
  double hbm_gb_per_s = 1;  // that all cores together can reach
  double l2_gb_per_s = 1;
  Index l2_bytes = 0;
  Index request_bytes = 0;  // the largest
  Index queue_depth = 1;
};

struct Trace {
  double microseconds(Cycles cycles) const { return static_cast<double>(cycles) / chip.clock_mhz; }
  /// The cycles that it covers: its window, or the whole run.
  Span span() const;
  /// Says what was left out; empty for a whole trace.
  std::string describe_selection() const;
  /// As the report names it.
  std::string pipe_name(const Core& core, Pipe pipe) const;
  const Operation& operation_of(const Slice& slice) const { return operations[slice.operation]; }

  Report
      report;  // of the whole run, whatever was kept; after a fault, `cycles` is where it stopped
  ChipLimits chip;
  Selection selection;
  std::vector<Operation> operations;
  std::vector<Core> cores;  // in the order of the timeline
  std::vector<TileUse> tiles;
  Traffic traffic;
  Arithmetic cube;                             // FLOPs
  Arithmetic vector;                           // elements
  std::map<std::string, std::string> sources;  // the text of the kernel's files, by name
};

/// Refuses a file that is empty, cut off, not cubesim's or of a newer format, and says which.
Trace read(const std::string& path);

}  // namespace cubesim::trace

#pragma once

// A trace file in memory. docs/traces.md describes the file.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cubesim/sim/check/clock.h"
#include "cubesim/sim/check/diagnostic.h"
#include "cubesim/sim/data/shape.h"
#include "cubesim/sim/trace/report.h"

namespace cubesim::trace {

inline constexpr int kFormat = 1;
/// The rows of the vendor's timeline.
inline constexpr PerPipe<std::string_view> kLaneNames{
    {"SCALAR", "MTE1", "MTE2", "MTE3", "CUBE", "VECTOR", "FIXP"}};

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
  Cycles free = 0;   // when its pipe can start the next
  Cycles end = 0;    // when its results are in place
  Cycles until = 0;  // when the instruction `after` let it go on
  Serial seq = 0;    // its place in its core's program
  Serial after = 0;  // what it waited for: a set, or the other side of a unit flag; 0 for nothing
  int after_core = 0;
  /// If its pipe waited for it to be issued: the instruction that had last held up the scalar
  /// unit, or 0 for none since the block began. Otherwise -1.
  Serial issued_after = -1;
  int operation = 0;
  std::int32_t stalled = 0;    // cycles before `free` that it waited for memory
  std::int32_t wasted = 0;     // cycles lost to bank conflicts, or to short or misaligned bursts
  std::int32_t refetched = 0;  // bytes that it read from HBM because L2 had evicted them
};

/// One core's run of the kernel.
struct Block {
  Index index = 0;
  Cycles start = 0;
  Cycles end = 0;
  Cycles issuing = 0;  // the scalar unit's time to issue its instructions
};

struct Core {
  CoreId id;
  std::string name;  // "core3.veccore0"
  std::vector<Block> blocks;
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
};

/// The part of a run that a trace keeps.
struct Selection {
  std::vector<Span> cores;  // a cube core's number also stands for its vector cores; empty for all
  std::optional<Span> window;  // in cycles
};

/// The figures of the chip that analyses need.
struct ChipLimits {
  double clock_mhz = 1;
  Index cube_cores = 1;
  double hbm_gb_per_s = 1;  // that all cores together can reach
  double l2_gb_per_s = 1;
  Index l2_bytes = 0;
  Index line_bytes = 0;
};

struct Trace {
  double microseconds(Cycles cycles) const { return static_cast<double>(cycles) / chip.clock_mhz; }
  /// The cycles that it covers: its window, or the whole run.
  Span span() const;
  /// Says what was left out; empty for a whole trace.
  std::string describe_selection() const;

  Report
      report;  // of the whole run, whatever was kept; after a fault, `cycles` is where it stopped
  ChipLimits chip;
  Selection selection;
  std::vector<Operation> operations;
  std::vector<Core> cores;  // in the order of the timeline
  std::vector<TileUse> tiles;
  Traffic traffic;
  std::map<std::string, std::string> sources;  // the text of the kernel's files, by name
};

/// Refuses a file that is empty, cut off, not cubesim's or of a newer format, and says which.
Trace read(const std::string& path);

}  // namespace cubesim::trace

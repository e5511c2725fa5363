#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "cubesim/sim/support/output_file.h"
#include "cubesim/sim/trace/event.h"
#include "cubesim/sim/trace/report.h"

namespace cubesim {

/// Streams a launch to disk as Chrome Trace Event JSON: a process for each core, a thread for each
/// pipe and a slice for each instruction.
class TraceWriter final : public Observer {
 public:
  static constexpr int kFormat = 1;

  /// Refuses a path that cannot be written.
  TraceWriter(std::string path, const Chip& chip);

  void record(const Event& event) override;
  /// Marks the report's faults, adds the report itself, and makes the file appear.
  void finish(const Report& report);

 private:
  // A slice is held back until the next one's start tells where it must stop.
  struct Lane {
    std::string prefix;  // its pid and tid, or empty before its first use
    std::string held;    // the held slice's name and arguments
    Cycles start = 0;
    Cycles end = 0;
  };

  Lane& lane_of(CoreId core, Pipe pipe);
  void write_held(Lane& lane, Cycles stop);
  Index nanoseconds(Cycles cycles) const;
  const std::string& file_name(const char* file);

  OutputFile file_;
  double ns_per_cycle_;
  std::string text_;
  std::vector<PerPipe<Lane>> lanes_;  // by pid
  std::unordered_map<const char*, std::string> file_names_;
};

}  // namespace cubesim

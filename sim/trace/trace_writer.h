#pragma once

#include <memory>
#include <string>

#include "cubesim/sim/support/embedded.h"
#include "cubesim/sim/trace/event.h"
#include "cubesim/sim/trace/trace.h"

namespace cubesim {

/// Streams a launch to disk as Chrome Trace Event JSON: a process for each core, a thread for each
/// pipe and a slice for each instruction.
class TraceWriter final : public Observer {
 public:
  struct Options {
    trace::Selection selection{};
    /// Whether the trace carries the text of the kernel's files, for `cubesim trace view`.
    bool with_sources = true;
    /// Files to take from here, and not from disk.
    EmbeddedFiles sources{};
  };

  /// Refuses a path that cannot be written.
  TraceWriter(std::string path, const Chip& chip, Options options);
  TraceWriter(std::string path, const Chip& chip) : TraceWriter(std::move(path), chip, Options{}) {}
  TraceWriter(const TraceWriter&) = delete;
  TraceWriter& operator=(const TraceWriter&) = delete;
  ~TraceWriter();

  void begin_launch(Index ranks) override;
  void record(const Event& event) override;
  void end_block(CoreId core, const BlockRun& block) override;
  /// Marks the report's faults, adds the report itself, and makes the file appear.
  void finish(const Report& report);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace cubesim

#pragma once

#include "cubesim/sim/trace/trace.h"

namespace cubesim::trace {

/// A stretch of time on the chain of instructions that sets the end of the run.
struct Step {
  enum class Kind : std::uint8_t {
    launch,   // the chip starts the kernel, or a queued block
    issue,    // the scalar unit works its way to the slice
    work,     // the slice computes or copies
    sync,     // the slice is a flag, a barrier or a register write
    outside,  // the chain passes through a part that the trace left out
  };

  Kind kind;
  Span cycles;
  int core = -1;
  Pipe pipe = Pipe::S;
  const Slice* slice = nullptr;  // null for `launch` and `outside`
};

std::string_view name(Step::Kind kind);

/// In order of time and without gaps, so the steps add up to the run.
std::vector<Step> critical_path(const Trace& trace);

/// The step's pipe as the report names it, or "flags", "launch" or "outside".
std::string place_of(const Trace& trace, const Step& step);
/// The largest first.
std::vector<std::pair<std::string, Cycles>> time_by_place(const Trace& trace,
                                                          const std::vector<Step>& path);

}  // namespace cubesim::trace

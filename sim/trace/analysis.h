#pragma once

#include "cubesim/sim/trace/accounting.h"
#include "cubesim/sim/trace/critical_path.h"

namespace cubesim::trace {

/// The time of one line of the kernel.
struct LineTime {
  std::string code;
  std::vector<std::string> instructions;  // their names
  Index count = 0;
  Cycles busy = 0;      // summed over the cores, with waits for memory
  Cycles waiting = 0;   // at its flags and barriers, likewise
  Cycles critical = 0;  // on the critical path
};

struct Balance {
  Index working = 0;    // cores that had work; in a mixed launch, cube cores
  Index available = 0;  // of that kind, on the chip
  Cycles shortest = 0;
  Cycles mean = 0;
  Cycles longest = 0;
};

/// Operations are the cube's FLOPs, or else the vector unit's elements. Rates are in 10^12 a
/// second.
struct Roofline {
  std::string unit;                 // "FLOP" or "op"
  std::optional<double> intensity;  // for each byte of HBM traffic; nothing if there was none
  double achieved = 0;
  double peak = 0;
  double attainable = 0;  // at this intensity
};

/// Something that costs time, and what to do about it.
struct Finding {
  std::string kind;
  std::string message;
  std::string fix;
  std::string code;
  Cycles gain = 0;  // an estimate of what the fix can save
};

/// All that the trace commands and the page tell. It refers to its trace.
struct Analysis {
  explicit Analysis(const Trace& trace);
  /// Of the trace's span, for cycles that are summed over `cores`.
  double share(Cycles cycles, Index cores = 1) const {
    return static_cast<double>(cycles) /
           static_cast<double>(std::max<Cycles>(cores * trace.span().size, 1));
  }

  const Trace& trace;
  Accounting accounting;
  std::vector<Step> path;
  std::vector<LineTime> lines;  // by their time on the critical path
  Balance balance;
  std::optional<Roofline> roofline;  // unless the kernel computes nothing
  std::string verdict;               // what bounds the kernel, in a sentence
  std::vector<Finding> findings;     // by gain
};

/// The lines on the critical path, with "launch" and "outside" as lines, so that they add up to it.
std::vector<LineTime> critical_lines(const Analysis& analysis);

/// Each is one JSON object, as the command of its name prints it.
std::string summary_json(const Analysis& analysis);
std::string stalls_json(const Analysis& analysis);
std::string critical_path_json(const Analysis& analysis);

std::string summary_text(const Analysis& analysis);
std::string stalls_text(const Analysis& analysis);
std::string critical_path_text(const Analysis& analysis);

/// The vendor's PipeUtilization.csv: a row for each core.
std::string pipe_utilization_csv(const Analysis& analysis);

}  // namespace cubesim::trace

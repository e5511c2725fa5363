#pragma once

#include "cubesim/sim/trace/trace.h"

namespace cubesim::trace {

/// What a pipe is doing. It is in exactly one of these in each cycle.
enum class State : std::uint8_t {
  busy,
  memory,   // a copy waits for L2 or HBM
  flag,     // it sets or waits for a flag, or passes a barrier
  starved,  // its next instruction has not been issued
  blocked,  // the scalar unit waits for room in a queue
  done,
};
inline constexpr int kStates = 6;
template <class Value>
using PerState = Table<State, Value, kStates>;
inline constexpr PerState<std::string_view> kStateNames{
    {"busy", "memory", "flag", "starved", "blocked", "done"}};

/// The cycles that one kind of pipe spent in one state for one reason, summed over its cores.
struct Charge {
  std::string pipe;  // as the report names it
  State state;
  std::string cause;  // the flag, the instruction, or "launch"
  std::string code;   // empty where no line is to blame
  Cycles cycles = 0;
  Index count = 0;
};

struct PipeAccount {
  std::string name;
  Index cores = 0;
  PerState<Cycles> cycles{};  // these add up to `cores` times the trace's span
};

struct CoreAccount {
  Cycles active = 0;  // within its blocks
  bool has_work = false;
  PerPipe<PerState<Cycles>> pipes{};
};

struct Accounting {
  std::vector<CoreAccount> cores;  // as Trace::cores
  std::vector<PipeAccount> pipes;
  std::vector<Charge> charges;  // the largest first
};

/// Accounts for every cycle of every pipe.
Accounting account(const Trace& trace);

}  // namespace cubesim::trace

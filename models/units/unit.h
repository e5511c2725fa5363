#pragma once

// What each unit computes, and what that costs. execute() changes bytes and knows no clock; cost()
// is pure; the pipes put both in order.

#include "cubesim/sim/isa/inspector.h"
#include "cubesim/sim/isa/instruction.h"

namespace cubesim::model {

/// What a copy asks of L2.
struct GmWork {
  Index bytes = 0;  // in whole sectors
  Index requests = 0;
  Index bursts = 0;
  Index fragments = 0;  // requests beyond the fewest that hold a burst's bytes
  double cycles = 0;    // that its engine needs for them, on hits and with nothing in the way
};

struct Cost {
  double occupancy;   // cycles until the pipe can start its next instruction
  Cycles latency;     // more cycles until the results are in place
  double wasted = 0;  // of the occupancy: on bank conflicts, or on short or misaligned bursts
  GmWork gm{};
};

inline Cycles whole_cycles(double cycles) {
  const auto whole = static_cast<Cycles>(cycles);
  return static_cast<double>(whole) < cycles ? whole + 1 : whole;
}

/// What an instruction runs on.
struct Datapath {
  std::byte* memory(const Address& address) const {
    return address.space == GM ? tensors[address.region].data : buffers[address.space];
  }
  std::byte* at(const Address& address) const { return memory(address) + address.offset; }

  const Chip& chip;
  const std::vector<GmRegion>& tensors;
  CoreKind core;
  PerSpace<std::byte*> buffers{};  // on a vector core, L1 is that of the block's cube core
  std::array<std::byte*, kVectorCoresPerCube> vector_ubs{};  // on a cube core
};

}  // namespace cubesim::model

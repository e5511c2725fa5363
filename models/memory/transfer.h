#pragma once

#include <tlm>

#include "cubesim/models/units/unit.h"

namespace cubesim::model {

/// Rides on the TLM payload from a core to L2, and describes the whole strided transfer.
struct Transfer : tlm::tlm_extension<Transfer> {
  tlm::tlm_extension_base* clone() const override { return new Transfer(*this); }
  void copy_from(const tlm::tlm_extension_base& other) override {
    *this = static_cast<const Transfer&>(other);
  }

  std::vector<Range> ranges;  // in physical addresses
  GmWork work;
  double least_cycles = 0;  // that it keeps its pipe, however little it moves
  Cycles latency = 0;       // from the last request to the last response, on a hit
  bool atomic = false;
  bool bypass_l2 = false;
  int owner = 0;  // the rank whose memory it is

  // L2 fills these in.
  Index hbm_bytes = 0;
  Index refetched_bytes = 0;
};

/// Rides on a request from L2 to main memory. A model of main memory is free to ignore it.
struct MemoryDemand : tlm::tlm_extension<MemoryDemand> {
  tlm::tlm_extension_base* clone() const override { return new MemoryDemand(*this); }
  void copy_from(const tlm::tlm_extension_base& other) override {
    *this = static_cast<const MemoryDemand&>(other);
  }

  double bursts = 0;  // separate places in memory
  double cycles = 1;  // that the core would need for it, were memory idle

  // On the way to another chip.
  int rank = 0;
  int owner = 0;
  int links_ahead = 0;
};

/// Lends an extension to a payload, which would otherwise delete it.
template <class Extension>
struct Payload : tlm::tlm_generic_payload {
  Payload() { set_extension(&extension); }
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;
  ~Payload() override { clear_extension(&extension); }

  Extension extension;
};

}  // namespace cubesim::model

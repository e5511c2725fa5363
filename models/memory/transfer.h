#pragma once

#include <tlm>

#include "cubesim/sim/isa/inspector.h"

namespace cubesim::model {

/// Rides on the TLM payload from a core to L2, and describes the whole strided transfer.
struct Transfer : tlm::tlm_extension<Transfer> {
  tlm::tlm_extension_base* clone() const override { return new Transfer(*this); }
  void copy_from(const tlm::tlm_extension_base& other) override {
    *this = static_cast<const Transfer&>(other);
  }

  std::vector<Range> ranges;  // in physical addresses
  Index bytes = 0;            // in whole sectors
  double cycles = 0;          // what it takes the core's port, with nothing in its way
  Cycles latency = 0;         // from the last request to the last response, on a hit
  bool atomic = false;
  bool bypass_l2 = false;

  // L2 fills these in.
  Index hbm_bytes = 0;
  Index refetched_bytes = 0;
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

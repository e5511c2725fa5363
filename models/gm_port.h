#pragma once

#include <functional>

#include "cubesim/models/memory/sockets.h"
#include "cubesim/models/memory/transfer.h"
#include "cubesim/models/timebase.h"
#include "cubesim/models/unit_flags.h"
#include "cubesim/models/units/unit.h"
#include "cubesim/sim/trace/event.h"

namespace cubesim::model {

/// A pipe's way to GM: one transfer at a time, over TLM-2.0.
class GmPort final : NonBlockingInitiator {
 public:
  enum class State { idle, in_flight, answered };

  GmPort(Pipe pipe, const Timebase& time, std::function<void()> on_answer);

  /// Posts a transfer for the cycle `start`, and keeps its footprint until it is answered.
  void send(Footprint& footprint, const Cost& cost, Cycles start,
            const std::vector<GmRegion>& tensors, int owner);

  /// Once it is answered.
  Losses losses() const;

  tlm::tlm_initiator_socket<> socket;
  State state = State::idle;
  Footprint footprint;
  Cycles start = 0;
  UnitFlags::Window window;  // for a transfer that its source holds up
  Cycles streamed = 0;       // its last request is out, and the pipe is free
  Cycles done = 0;

 private:
  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;

  const Timebase& time_;
  std::function<void()> on_answer_;
  Payload<Transfer> payload_;
  double wasted_ = 0;
};

}  // namespace cubesim::model

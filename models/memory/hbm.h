#pragma once

#include "cubesim/models/memory/main_memory.h"
#include "cubesim/models/memory/shared_bandwidth.h"
#include "cubesim/models/memory/sockets.h"
#include "cubesim/sim/config/chip.h"

namespace cubesim::model {

/// GM's stock timing: reads and writes share one bandwidth. Each burst pays for opening its page,
/// and writes for turning the bus round.
class Hbm final : public MainMemory, NonBlockingTarget {
 public:
  Hbm(const sc_core::sc_module_name& name, const Chip& chip, const Timebase& time);
  tlm::tlm_target_socket<>& socket() override { return socket_; }

 private:
  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  void respond(tlm::tlm_generic_payload& payload);

  const Chip& chip_;
  const Timebase& time_;
  tlm::tlm_target_socket<> socket_{"socket"};
  SharedBandwidth bandwidth_;
};

}  // namespace cubesim::model

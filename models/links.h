#pragma once

#include <deque>

#include "cubesim/models/memory/shared_bandwidth.h"
#include "cubesim/models/memory/sockets.h"
#include "cubesim/sim/config/chip.h"

namespace cubesim::model {

/// The links between chips. Each ordered pair has a bandwidth of its own. Where a chip's port is
/// slower than all its pairs together, as behind a switch, what it sends shares that too, and so
/// does what it receives.
class Links final : public sc_core::sc_module, NonBlockingTarget {
 public:
  Links(const sc_core::sc_module_name& name, const Chip& chip, const Timebase& time, int ranks);

  /// For a chip's L2. Its requests carry a MemoryDemand that names both ends.
  tlm::tlm_target_socket<>& socket(int rank) { return sockets_[rank]; }

 private:
  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  void passed(tlm::tlm_generic_payload& payload);

  const Chip& chip_;
  const Timebase& time_;
  int ranks_;
  std::deque<tlm::tlm_target_socket<>> sockets_;
  std::deque<SharedBandwidth> pairs_;  // by sender, then by receiver
  std::deque<SharedBandwidth> sending_;
  std::deque<SharedBandwidth> receiving_;
};

}  // namespace cubesim::model

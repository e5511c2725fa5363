#include "cubesim/models/memory/hbm.h"

#include "cubesim/models/memory/transfer.h"

namespace cubesim::model {

Hbm::Hbm(const sc_core::sc_module_name& name, const Chip& chip, const Timebase& time)
    : MainMemory(name),
      chip_(chip),
      time_(time),
      bandwidth_("bandwidth", time, chip.bytes_per_cycle(chip.hbm.gb_per_s) * chip.hbm.efficiency,
                 chip.hbm.queueing, [this](void* flow, Cycles /*now*/) {
                   respond(*static_cast<tlm::tlm_generic_payload*>(flow));
                 }) {
  socket_.bind(*this);
}

tlm::tlm_sync_enum Hbm::nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                        sc_core::sc_time& /*delay*/) {
  const MemoryDemand& demand = *payload.get_extension<MemoryDemand>();
  const double bytes = payload.get_data_length() + demand.bursts * chip_.hbm.burst_bytes;
  bandwidth_.start(&payload, payload.is_write() ? bytes * chip_.hbm.write_cost : bytes,
                   demand.cycles, time_.now());
  phase = tlm::END_REQ;
  return tlm::TLM_UPDATED;
}

void Hbm::respond(tlm::tlm_generic_payload& payload) {
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
  tlm::tlm_phase phase = tlm::BEGIN_RESP;
  sc_core::sc_time delay = time_.duration(chip_.hbm.latency);
  socket_->nb_transport_bw(payload, phase, delay);
}

}  // namespace cubesim::model

#include "cubesim/models/gm_port.h"

namespace cubesim::model {

GmPort::GmPort(Pipe pipe, const Timebase& time, std::function<void()> on_answer)
    : socket(fmt::format("{}_to_gm", kUnitNames[pipe]).c_str()),
      time_(time),
      on_answer_(std::move(on_answer)) {
  socket.bind(*this);
}

void GmPort::send(Footprint& footprint, const Cost& cost, Cycles start,
                  const std::vector<GmRegion>& tensors, int owner) {
  Transfer& transfer = payload_.extension;
  transfer.ranges.clear();
  Index bytes = 0;
  for (const Access& access : footprint) {
    if (access.space != GM) continue;
    transfer.ranges.push_back(access.range);
    transfer.ranges.back().begin += tensors[access.region].base;
    transfer.atomic = access.kind == Access::Kind::atomic;
    transfer.bypass_l2 = access.bypass_l2 && !transfer.atomic;  // L2 is where updates are made.
    payload_.set_command(access.writes() ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
    bytes += access.range.bytes();
  }
  transfer.owner = owner;
  transfer.work = cost.gm;
  transfer.least_cycles = cost.occupancy;
  transfer.latency = cost.latency;
  wasted_ = cost.wasted;
  payload_.set_address(transfer.ranges.front().begin);
  payload_.set_data_length(static_cast<unsigned>(bytes));
  payload_.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);

  this->footprint.swap(footprint);
  this->start = start;
  state = State::in_flight;
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay = time_.until(start);
  socket->nb_transport_fw(payload_, phase, delay);
}

Losses GmPort::losses() const {
  const Transfer& transfer = payload_.extension;
  return {std::max<Cycles>(streamed - start - whole_cycles(transfer.least_cycles), 0),
          static_cast<Cycles>(wasted_), transfer.hbm_bytes, transfer.refetched_bytes};
}

tlm::tlm_sync_enum GmPort::nb_transport_bw(tlm::tlm_generic_payload& /*payload*/,
                                           tlm::tlm_phase& phase, sc_core::sc_time& delay) {
  if (phase == tlm::END_REQ) {
    streamed = time_.cycles_at(delay);
    return tlm::TLM_ACCEPTED;
  }
  done = time_.cycles_at(delay);
  state = State::answered;
  on_answer_();
  return tlm::TLM_COMPLETED;
}

}  // namespace cubesim::model

#include "cubesim/models/links.h"

#include "cubesim/models/memory/transfer.h"

namespace cubesim::model {

Links::Links(const sc_core::sc_module_name& name, const Chip& chip, const Timebase& time, int ranks)
    : sc_module(name), chip_(chip), time_(time), ranks_(ranks) {
  const auto add = [&](std::deque<SharedBandwidth>& links, std::string_view kind, double gb_per_s) {
    links.emplace_back(fmt::format("{}{}", kind, links.size()).c_str(), time,
                       chip.bytes_per_cycle(gb_per_s), 0, [this](void* flow, Cycles /*now*/) {
                         passed(*static_cast<tlm::tlm_generic_payload*>(flow));
                       });
  };
  for (int rank = 0; rank < ranks; ++rank) {
    sockets_.emplace_back(fmt::format("socket{}", rank).c_str()).bind(*this);
    for (int other = 0; other < ranks && ranks > 1; ++other)
      add(pairs_, "pair", chip.link.pair_gb_per_s);
    if (chip.link.pair_gb_per_s * (ranks - 1) <= chip.link.chip_gb_per_s) continue;
    add(sending_, "sending", chip.link.chip_gb_per_s);
    add(receiving_, "receiving", chip.link.chip_gb_per_s);
  }
}

tlm::tlm_sync_enum Links::nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                          sc_core::sc_time& /*delay*/) {
  MemoryDemand& demand = *payload.get_extension<MemoryDemand>();
  const bool writes = payload.is_write();
  const int from = writes ? demand.rank : demand.owner;
  const int to = writes ? demand.owner : demand.rank;
  const double bytes = payload.get_data_length();
  const auto pass = [&](SharedBandwidth& link, double load) {
    ++demand.links_ahead;
    link.start(&payload, load, demand.cycles, time_.now());
  };
  pass(pairs_[from * ranks_ + to],
       bytes / (writes ? chip_.link.write_efficiency : chip_.link.read_efficiency));
  if (!sending_.empty()) {
    pass(sending_[from], bytes);
    pass(receiving_[to], bytes);
  }
  phase = tlm::END_REQ;
  return tlm::TLM_UPDATED;
}

void Links::passed(tlm::tlm_generic_payload& payload) {
  MemoryDemand& demand = *payload.get_extension<MemoryDemand>();
  if (--demand.links_ahead > 0) return;
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
  tlm::tlm_phase phase = tlm::BEGIN_RESP;
  sc_core::sc_time delay = time_.duration(chip_.link.latency);
  sockets_[demand.rank]->nb_transport_bw(payload, phase, delay);
}

}  // namespace cubesim::model

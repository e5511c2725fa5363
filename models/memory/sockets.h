#pragma once

// Bases for modules that speak only the non-blocking transport. The convenience sockets of
// tlm_utils would do, but they spawn processes, which makes a chip slow to elaborate.

#include <tlm>

namespace cubesim::model {

class NonBlockingTarget : public tlm::tlm_fw_transport_if<> {
  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& /*delay*/) override {
    payload.set_response_status(tlm::TLM_COMMAND_ERROR_RESPONSE);
  }
  bool get_direct_mem_ptr(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_dmi& /*dmi*/) override {
    return false;
  }
  unsigned transport_dbg(tlm::tlm_generic_payload& /*payload*/) override { return 0; }
};

class NonBlockingInitiator : public tlm::tlm_bw_transport_if<> {
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*begin*/, sc_dt::uint64 /*end*/) override {}
};

}  // namespace cubesim::model

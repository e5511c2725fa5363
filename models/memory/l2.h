#pragma once

#include <deque>

#include "cubesim/models/agenda.h"
#include "cubesim/models/memory/l2_lines.h"
#include "cubesim/models/memory/shared_bandwidth.h"
#include "cubesim/models/memory/sockets.h"
#include "cubesim/models/memory/transfer.h"

namespace cubesim::model {

/// The cache that all cores share. A transfer first waits for main memory to serve its misses and
/// evictions, and then streams its hits: an engine has one window of requests, so the times add.
/// It is answered with END_REQ when its last request is out, and BEGIN_RESP when its data is in.
class L2 final : public sc_core::sc_module, NonBlockingInitiator {
 public:
  struct Statistics {
    void operator+=(const Statistics& other) {
      for (const auto figure :
           {&Statistics::core_bytes, &Statistics::hbm_bytes, &Statistics::link_bytes,
            &Statistics::lines_read, &Statistics::lines_missed})
        this->*figure += other.*figure;
    }

    Index core_bytes = 0;
    Index hbm_bytes = 0;
    Index link_bytes = 0;
    Index lines_read = 0;
    Index lines_missed = 0;
  };

  L2(const sc_core::sc_module_name& name, const Chip& chip, const Timebase& time, L2Lines& lines,
     int rank);

  /// A socket for one more pipe. Ties between pipes go by the order of these calls.
  tlm::tlm_target_socket<>& add_port();

  tlm::tlm_initiator_socket<> memory{"memory"};
  tlm::tlm_initiator_socket<> links{"links"};  // to the memory of other chips, which it never holds
  Statistics statistics;

 private:
  // A pipe has one transfer in flight, whose state is kept here.
  struct Port final : NonBlockingTarget {
    Port(L2& cache, int rank);
    tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                       sc_core::sc_time& delay) override;

    // To main memory.
    struct Request : Payload<MemoryDemand> {
      Port* port = nullptr;
    };

    L2& cache;
    int rank;
    tlm::tlm_target_socket<> socket;
    tlm::tlm_generic_payload* payload = nullptr;
    Transfer* transfer = nullptr;
    Request fill;
    Request write_back;
    L2Lines::Stamp stamp = 0;
    int awaited = 0;  // its requests to main memory
    double hit_share = 1;
    double cycles = 0;  // for all its requests, were they hits
    Cycles started = 0;
    Cycles filled = 0;       // when the data from main memory is in
    Port* leader = nullptr;  // the transfer that is still fetching lines which this one hit
    bool streamed = false;   // and that is all that this one waits for
    std::vector<Port*> followers;
  };
  struct Step {
    Port* port;
    void (L2::*action)(Port&, Cycles);
  };

  void look_up(Port& port, Cycles now);
  void follow_fill(Port& port, L2Lines::Stamp newest_hit);
  void ask_memory(Port& port, Port::Request& request, tlm::tlm_command command, Index bytes);
  void describe_misses(Port& port) const;
  SharedBandwidth channel(const char* name, double cost);
  Index first_line_of(const Port& port) const {
    return static_cast<Index>(port.payload->get_address()) & -chip_.l2.line_bytes;
  }
  Index join_sharers(const Port& port);
  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  void memory_answered(Port& port, Cycles now);
  void release_followers(Port& port, Cycles now);
  void stream(Port& port, Cycles now);
  void finish(Port& port, Cycles now);

  const Chip& chip_;
  const Timebase& time_;
  L2Lines& lines_;
  int rank_;
  std::deque<Port> ports_;
  std::vector<Port*> waiting_;      // for main memory
  std::vector<Index> first_lines_;  // of the transfers in flight
  Agenda<Step> agenda_;
  SharedBandwidth reads_;  // Data for the cores and from them travels on wires of its own.
  SharedBandwidth writes_;
};

}  // namespace cubesim::model

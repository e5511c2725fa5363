#pragma once

#include <deque>
#include <map>
#include <optional>

#include "cubesim/models/agenda.h"
#include "cubesim/models/launch.h"
#include "cubesim/sim/support/fifo.h"

namespace cubesim::model {

/// The central scheduler of cross-core flags, and each core's counters. It also carries
/// signals between chips. Cores are numbered by their position in the launch.
class FlagExchange : public sc_core::sc_module {
 public:
  struct Signal {
    Site site;         // of the set; its cycle is when the signal arrives
    Snapshot history;  // what happens before it
    Serial serial;
    Cycles sent;
  };

  FlagExchange(const sc_core::sc_module_name& name, const Timebase& time,
               std::function<void(int core)> wake);

  void begin_launch(Launch& launch);
  void send(int core, const CrossSet& op, Signal signal);
  /// Takes 1 from a counter, no earlier than `ready`; nothing while it is 0.
  std::optional<Signal> take(int core, const CrossWait& op, Cycles ready);

  /// Explains which cores' sets a wait on this counter still lacks.
  std::string explain_wait(int core, int id) const;
  /// Reports the signals that no wait took, since the next launch would find them.
  void report_leftovers();

 private:
  struct Arrival {
    int core;
    CrossSet op;
    Signal signal;
  };
  // The cores that must all set a flag, and those whose counters then gain 1.
  struct Group {
    Span setters;
    Span receivers;
    int id;  // of their counters
  };
  struct Gathering {
    Group group;
    std::map<Index, std::deque<Signal>> sets;  // by core, with no entry while there is none
  };
  struct Counter {
    Fifo<Signal> signals;
    std::vector<Cycles> taken_at;  // by waits that were resolved ahead of time
    bool is_awaited = false;
  };

  Group group_of(int core, const CrossSet& op) const;
  Counter& counter_of(int core, int id);
  void gather(Arrival& arrival, Cycles now);
  void deliver(int core, int id, const Signal& signal);

  Launch* launch_ = nullptr;
  std::function<void(int)> wake_;
  std::map<std::tuple<int, CrossMode, Index>, Gathering>
      gatherings_;                              // by id, mode and first setter
  std::vector<std::vector<Counter>> counters_;  // by core and id
  Agenda<Arrival> agenda_;
};

}  // namespace cubesim::model

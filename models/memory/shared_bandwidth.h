#pragma once

#include <functional>
#include <queue>
#include <vector>

#include "cubesim/models/timebase.h"

namespace cubesim::model {

/// A resource that flows share. Each flow has a rate that it would reach alone, because its engine
/// keeps only so many requests in flight. Queues make every request equally slower, and so all
/// flows slow by one factor s. With a demand of x capacities, the load is x / s, and a queue with
/// random arrivals gives s = 1 + queueing * load / (1 - load). With no queueing, s is max(1, x).
class SharedBandwidth : public sc_core::sc_module {
 public:
  using Handler = std::function<void(void* flow, Cycles now)>;

  SC_HAS_PROCESS(SharedBandwidth);
  SharedBandwidth(const sc_core::sc_module_name& name, const Timebase& time, double bytes_per_cycle,
                  double queueing, Handler on_finish);

  /// Starts a flow that would take `cycles` alone.
  void start(void* flow, double bytes, double cycles, Cycles now);

 private:
  struct Flow {
    bool operator<(const Flow& other) const {
      return std::tie(finish, order) > std::tie(other.finish, other.order);
    }
    double finish;  // on the scale of progress_
    double rate;
    std::uint64_t order;
    void* handle;
  };

  void catch_up(Cycles now);
  void schedule();
  void finish_due();

  const Timebase& time_;
  double capacity_;
  double queueing_;
  Handler on_finish_;
  std::priority_queue<Flow> flows_;
  double demand_ = 0;
  double slowdown_ = 1;
  double progress_ = 0;  // the cycles of unhindered work that each flow has been granted
  Cycles updated_ = 0;
  Cycles scheduled_ = -1;
  std::uint64_t started_ = 0;
  sc_core::sc_event due_;
};

}  // namespace cubesim::model

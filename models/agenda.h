#pragma once

#include <functional>
#include <queue>
#include <vector>

#include "cubesim/models/timebase.h"

namespace cubesim::model {

/// Hands items to a handler at their times. Ties go by rank, and then by order of posting, so that
/// nothing depends on the order in which SystemC runs processes.
template <class Item>
class Agenda : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Agenda);
  Agenda(const sc_core::sc_module_name& name, const Timebase& time,
         std::function<void(Item&, Cycles)> handler)
      : sc_module(name), time_(time), handler_(std::move(handler)) {
    SC_METHOD(run_due);
    sensitive << due_;
    dont_initialize();
  }

  void post(Cycles cycle, int rank, Item item) {
    const bool is_next = queue_.empty() || cycle < queue_.top().cycle;
    queue_.push({cycle, rank, posted_++, std::move(item)});
    if (is_next && !running_) due_.notify(time_.until(cycle));
  }

 private:
  struct Entry {
    bool operator<(const Entry& other) const {
      return std::tie(cycle, rank, order) > std::tie(other.cycle, other.rank, other.order);
    }
    Cycles cycle;
    int rank;
    std::uint64_t order;
    Item item;
  };

  void run_due() {
    const Cycles now = time_.now();
    running_ = true;
    while (!queue_.empty() && queue_.top().cycle <= now) {
      Item item = queue_.top().item;
      queue_.pop();
      handler_(item, now);
    }
    running_ = false;
    if (!queue_.empty()) due_.notify(time_.until(queue_.top().cycle));
  }

  const Timebase& time_;
  std::function<void(Item&, Cycles)> handler_;
  std::priority_queue<Entry> queue_;
  sc_core::sc_event due_;
  std::uint64_t posted_ = 0;
  bool running_ = false;
};

}  // namespace cubesim::model

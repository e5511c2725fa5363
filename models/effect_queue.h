#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "cubesim/models/units/unit.h"

namespace cubesim::model {

/// The data effects of resolved instructions, run in batches behind the timing. A batch keeps one
/// core's buffers in the host's cache, and lets cores run on separate threads.
///
/// Cores affect each other only through atomics and across cross-core flags. Those points are run
/// one at a time in the order of their resolution, so the bytes do not depend on the threads.
class EffectQueue {
 public:
  /// `datapath_of` gives a core's memories, ready for all that has been queued.
  EffectQueue(int cores, int threads, std::function<Datapath(int)> datapath_of);

  /// `weight` is about its host time in nanoseconds.
  void push(int core, const Instruction& instruction, Index weight, bool in_global_order);
  bool full() const { return pending_ >= kBatch; }
  /// An instruction that its data made illegal.
  struct Fault {
    int core;
    Where where;
    std::string reason;
  };
  std::optional<Fault> drain();
  /// For a racy kernel, whose bytes would otherwise depend on the threads.
  void use_one_thread() { threads_ = 1; }

 private:
  struct Effect {
    Instruction instruction;
    bool in_global_order;
    Index weight;
  };
  struct Lane {
    std::vector<Effect> effects;
    std::size_t done = 0;
    std::size_t scanned = 0;  // up to here, nothing is in global order
    std::optional<Fault> fault;
  };

  void run_next(int core, const Datapath& path);
  void run_until_ordered(const std::vector<Datapath>& paths);

  static constexpr Index kBatch = 1 << 13;
  std::vector<Lane> lanes_;
  std::deque<int> global_order_;
  int threads_;
  std::function<Datapath(int)> datapath_of_;
  Index pending_ = 0;
};

}  // namespace cubesim::model

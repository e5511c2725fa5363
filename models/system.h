#pragma once

#include "cubesim/models/chip.h"
#include "cubesim/sim/trace/report.h"

namespace cubesim::model {

/// One chip or several, and what joins them. It is elaborated once, with as many chips and cores
/// as are asked for, and serves one launch after another.
class SystemModule : public sc_core::sc_module {
 public:
  /// `lines` has an entry for each rank.
  SystemModule(const sc_core::sc_module_name& name, const Chip& chip, ChipModule::Size size,
               Index ranks, std::deque<L2Lines>& lines,
               const ChipModule::MemoryFactory& main_memory);

  Index ranks() const { return std::ssize(chips_); }
  bool holds(ChipModule::Size size) const { return chips_.front().holds(size); }

  /// With `threads` at 0, only timing is simulated.
  Report run(Launch& launch, int threads);

 private:
  void report_deadlock();
  Report summarise() const;

  const Chip& chip_;
  Timebase time_;
  FlagExchange exchange_;
  Links links_;
  std::deque<ChipModule> chips_;

  Launch* launch_ = nullptr;
  std::vector<CoreModule*> cores_;  // of the launch, rank by rank
};

}  // namespace cubesim::model

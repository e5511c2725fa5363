#include "cubesim/models/system.h"

namespace cubesim::model {

SystemModule::SystemModule(const sc_core::sc_module_name& name, const Chip& chip,
                           ChipModule::Size size, Index ranks, std::deque<L2Lines>& lines,
                           const ChipModule::MemoryFactory& main_memory)
    : sc_module(name),
      chip_(chip),
      time_(chip.clock_mhz),
      exchange_("flag_exchange", time_, [this](int core) { cores_[core]->wake(); }),
      links_("links", chip, time_, static_cast<int>(ranks)) {
  for (int rank = 0; rank < ranks; ++rank) {
    chips_.emplace_back(
        fmt::format("chip{}", rank).c_str(), chip, rank, size,
        ChipModule::Surroundings{time_, exchange_, links_, lines[rank], main_memory});
  }
}

Report SystemModule::run(Launch& launch, int threads) {
  launch_ = &launch;
  time_.begin_launch();
  launch.scope.histories.resize(launch.tensors.size());
  launch.scope.blocks_queue = launch.grid.blocks > launch.grid.cores;
  if (launch.options.observer != nullptr) launch.options.observer->begin_launch(launch.grid.ranks);
  cores_.clear();
  for (Index rank = 0; rank < launch.grid.ranks; ++rank) chips_[rank].begin_launch(launch, cores_);
  exchange_.begin_launch(launch);
  if (threads > 0) {
    launch.effects.emplace(static_cast<int>(cores_.size()), threads,
                           [this](int core) { return cores_[core]->datapath(); });
  }
  sc_core::sc_start();

  if (!launch.stopped) report_deadlock();
  if (!launch.stopped) exchange_.report_leftovers();
  for (CoreModule* core : cores_) core->wake();  // A kernel that was stopped unwinds.
  if (launch.error) std::rethrow_exception(launch.error);
  if (launch.effects) launch.drain_effects();
  return summarise();
}

// SystemC has run out of events, so any core that is still in its block is stuck for good.
void SystemModule::report_deadlock() {
  std::vector<Diagnostic> stuck;
  for (CoreModule* core : cores_) {
    if (core->in_block()) core->explain_deadlock(stuck);
  }
  if (stuck.empty()) return;
  // Cores mostly stick at the same lines. Each line is told once, with a count.
  std::vector<Diagnostic> distinct;
  for (Diagnostic& wait : stuck) {
    const auto same = std::ranges::find_if(distinct, [&](const Diagnostic& other) {
      return other.pipe == wait.pipe && other.error.line == wait.error.line &&
             other.error.file == wait.error.file;
    });
    if (same == distinct.end()) {
      distinct.push_back(std::move(wait));
    } else {
      ++same->count;
    }
  }
  for (Diagnostic& wait : distinct) {
    const Index others = std::exchange(wait.count, 1) - 1;
    if (others > 0)
      wait.error.text +=
          fmt::format(" (and likewise {} more core{})", others, others == 1 ? "" : "s");
    if (&wait != &distinct.front()) distinct.front().notes.push_back(wait.error);
  }
  launch_->stop(std::move(distinct.front()));
}

}  // namespace cubesim::model

#include "cubesim/models/chip.h"

#include "cubesim/models/memory/hbm.h"

namespace cubesim::model {

ChipModule::ChipModule(const sc_core::sc_module_name& name, const Chip& chip, int rank, Size size,
                       const Surroundings& around)
    : sc_module(name),
      chip_(chip),
      memory_(around.main_memory ? around.main_memory()
                                 : std::make_unique<Hbm>("hbm", chip, around.time)),
      l2_("l2", chip, around.time, around.lines, rank),
      free_slots_("scheduler", around.time,
                  [this](int& slot, Cycles now) { start_block(slot, now); }) {
  l2_.memory.bind(memory_->socket());
  l2_.links.bind(around.links.socket(rank));
  const auto add = [&](auto& cores, CoreKind kind, Index count) {
    for (int i = 0; i < count; ++i) {
      cores.push_back(std::make_unique<CoreModule>(
          fmt::format("{}{}", cubesim::name(kind), i).c_str(), CoreId{kind, i, rank}, chip,
          around.time, l2_, around.exchange));
    }
  };
  add(cubes_, CoreKind::cube, size.cubes);
  add(vectors_, CoreKind::vector, size.vectors);
}

ChipModule::Size ChipModule::size_for(const Grid& grid) {
  const Index slots = std::min(grid.blocks, grid.cores);
  if (grid.mix == CoreMix::vector) return {0, slots};
  return {slots, grid.mix == CoreMix::both ? kVectorCoresPerCube * slots : 0};
}

void ChipModule::begin_launch(Launch& launch, std::vector<CoreModule*>& cores) {
  launch_ = &launch;
  l2_.statistics = {};
  const Grid& grid = launch.grid;
  slots_.assign(std::min(grid.blocks, grid.cores), {});
  next_block_ = std::ssize(slots_);
  const auto enlist = [&](CoreModule& core, Index slot) {
    core.begin_launch(launch, static_cast<int>(cores.size()));
    launch.scope.cores.push_back(core.check_identity());
    slots_[slot].cores.push_back(cores.emplace_back(&core));
  };
  const Size size = size_for(grid);
  for (Index i = 0; i < size.cubes; ++i) enlist(*cubes_[i], i);
  for (Index i = 0; i < size.vectors; ++i)
    enlist(*vectors_[i], grid.mix == CoreMix::both ? i / kVectorCoresPerCube : i);
  for (const Slot& slot : slots_) {
    for (std::size_t vector = 1; vector < slot.cores.size(); ++vector) {
      slot.cores[0]->add_peer(*slot.cores[vector]);
      slot.cores[vector]->add_peer(*slot.cores[0]);
    }
  }
  dispatched_at_ = chip_.launch.fixed_us * chip_.clock_mhz;
  for (int slot = 0; slot < std::ssize(slots_); ++slot)
    free_slots_.post(dispatch_after(0), slot, slot);
}

// The scheduler sets up one block at a time.
Cycles ChipModule::dispatch_after(Cycles now) {
  dispatched_at_ = std::max(dispatched_at_, static_cast<double>(now)) +
                   chip_.launch.per_core_us * chip_.clock_mhz;
  return std::llround(dispatched_at_);
}

void ChipModule::start_block(int slot_index, Cycles now) {
  Slot& slot = slots_[slot_index];
  // Block i starts on slot i, even if another is free sooner: cross-core flags go by core.
  const bool is_first = !std::exchange(slot.has_started, true);
  if (launch_->stopped || (!is_first && next_block_ == launch_->grid.blocks)) return;
  const Index block = is_first ? slot_index : next_block_++;
  const Cycles start = is_first ? now : dispatch_after(now);
  slot.running = slot.cores.size();
  for (CoreModule* core : slot.cores) {
    const bool paired = launch_->grid.mix == CoreMix::both && core->id.kind == CoreKind::vector;
    core->start_block(
        {core->id.kind, launch_->grid.mix, block, launch_->grid.blocks,
         paired ? core->id.index % kVectorCoresPerCube : 0, core->id.rank, launch_->grid.ranks},
        start, [this, &slot, slot_index](Cycles end) {
          slot.end = std::max(slot.end, end);
          // After a deadlock SystemC has ended, and the next launch would find the event.
          if (--slot.running == 0 && !launch_->stopped)
            free_slots_.post(slot.end, slot_index, slot_index);
        });
  }
  for (CoreModule* core : slot.cores) core->wake();
}

}  // namespace cubesim::model

#include "cubesim/models/chip.h"

#include "cubesim/models/memory/hbm.h"

namespace cubesim::model {

ChipModule::ChipModule(const sc_core::sc_module_name& name, const Chip& chip, Size size,
                       L2Lines& lines, const MemoryFactory& main_memory)
    : sc_module(name),
      chip_(chip),
      time_(chip.clock_mhz),
      memory_(main_memory ? main_memory() : std::make_unique<Hbm>("hbm", chip, time_)),
      l2_("l2", chip, time_, lines),
      exchange_("flag_exchange", time_, [this](int core) { cores_[core]->wake(); }),
      free_slots_("scheduler", time_, [this](int& slot, Cycles now) { start_block(slot, now); }) {
  l2_.memory.bind(memory_->socket());
  const auto add = [&](auto& cores, CoreKind kind, Index count) {
    for (int i = 0; i < count; ++i) {
      cores.push_back(
          std::make_unique<CoreModule>(fmt::format("{}{}", cubesim::name(kind), i).c_str(),
                                       CoreId{kind, i}, chip, time_, l2_, exchange_));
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

void ChipModule::assign_cores(const Grid& grid) {
  const Size size = size_for(grid);
  cores_.clear();
  slots_.assign(std::min(grid.blocks, grid.cores), {});
  for (Index i = 0; i < size.cubes; ++i)
    slots_[i].cores.push_back(cores_.emplace_back(cubes_[i].get()));
  for (Index i = 0; i < size.vectors; ++i) {
    slots_[grid.mix == CoreMix::both ? i / kVectorCoresPerCube : i].cores.push_back(
        cores_.emplace_back(vectors_[i].get()));
  }
}

Report ChipModule::run(Launch& launch, int threads) {
  launch_ = &launch;
  time_.begin_launch();
  l2_.statistics = {};
  exchange_.begin_launch(launch);
  assign_cores(launch.grid);
  next_block_ = std::ssize(slots_);
  launch.scope.histories.resize(launch.tensors.size());
  launch.scope.blocks_queue = launch.grid.blocks > std::ssize(slots_);
  for (CoreModule* core : cores_) {
    core->begin_launch(launch, static_cast<int>(launch.scope.cores.size()));
    launch.scope.cores.push_back(core->check_identity());
  }
  for (const Slot& slot : slots_) {
    for (std::size_t vector = 1; vector < slot.cores.size(); ++vector) {
      slot.cores[0]->add_peer(*slot.cores[vector]);
      slot.cores[vector]->add_peer(*slot.cores[0]);
    }
  }
  if (threads > 0) {
    launch.effects.emplace(static_cast<int>(cores_.size()), threads,
                           [this](int core) { return cores_[core]->datapath(); });
  }
  dispatched_at_ = chip_.launch.fixed_us * chip_.clock_mhz;
  for (int slot = 0; slot < std::ssize(slots_); ++slot)
    free_slots_.post(dispatch_after(0), slot, slot);
  sc_core::sc_start();

  if (!launch.stopped) report_deadlock();
  if (!launch.stopped) exchange_.report_leftovers();
  for (CoreModule* core : cores_) core->wake();  // A kernel that was stopped unwinds.
  if (launch.error) std::rethrow_exception(launch.error);
  if (launch.effects) launch.drain_effects();
  return summarise();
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
    core->start_block({core->id.kind, launch_->grid.mix, block, launch_->grid.blocks,
                       paired ? core->id.index % kVectorCoresPerCube : 0},
                      start, [this, &slot, slot_index](Cycles end) {
                        slot.end = std::max(slot.end, end);
                        if (--slot.running == 0) free_slots_.post(slot.end, slot_index, slot_index);
                      });
  }
  for (CoreModule* core : slot.cores) core->wake();
}

// SystemC has run out of events, so any core that is still in its block is stuck for good.
void ChipModule::report_deadlock() {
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

Report ChipModule::summarise() const {
  Report report;
  report.chip = chip_.name;
  report.finished = !launch_->stopped;
  report.instructions = launch_->instructions;
  report.diagnostics = launch_->findings.take();
  for (const Slot& slot : slots_) report.cycles = std::max(report.cycles, slot.end);
  report.time_us = chip_.microseconds(report.cycles);

  const auto add_pipe = [&](std::string name, Pipe pipe, CoreKind kind) {
    double busy = 0;
    double occupied = 0;
    double active = 0;
    for (const CoreModule* core : cores_) {
      if (core->id.kind != kind || core->queue(pipe) == nullptr) continue;
      busy += static_cast<double>(core->queue(pipe)->busy);
      occupied += static_cast<double>(core->queue(pipe)->occupied);
      active += static_cast<double>(core->active());
    }
    report.pipes.push_back(
        {std::move(name), busy / std::max(active, 1.0), occupied / std::max(active, 1.0)});
  };
  const CoreMix mix = launch_->grid.mix;
  for (const Pipe pipe : kAllPipes) {
    add_pipe(std::string(kUnitNames[pipe]), pipe,
             mix == CoreMix::vector || pipe == Pipe::V ? CoreKind::vector : CoreKind::cube);
  }
  for (const Pipe pipe : {Pipe::S, Pipe::MTE2, Pipe::MTE3}) {
    if (mix == CoreMix::both)
      add_pipe(fmt::format("aiv_{}", kUnitNames[pipe]), pipe, CoreKind::vector);
  }
  for (const Space buffer : kBuffers) {
    Index used = 0;
    for (const CoreModule* core : cores_) used = std::max(used, core->used(buffer));
    report.buffers.push_back({buffer, used, chip_.buffers[buffer]});
  }

  const L2::Statistics& traffic = l2_.statistics;
  const auto ratio = [](auto part, auto whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
  };
  report.gm_bytes = traffic.core_bytes;
  report.hbm_bytes = traffic.hbm_bytes;
  report.hbm_utilisation = ratio(traffic.hbm_bytes, chip_.bytes_per_cycle(chip_.hbm.gb_per_s) *
                                                        static_cast<double>(report.cycles));
  report.l2_hit_ratio = ratio(traffic.lines_read - traffic.lines_missed, traffic.lines_read);
  return report;
}

}  // namespace cubesim::model

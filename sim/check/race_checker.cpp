#include "cubesim/sim/check/race_checker.h"

#include <bit>

#include "cubesim/sim/check/race_report.h"

namespace cubesim {

void RaceChecker::begin_block(CheckScope& scope, int core, Index block) {
  scope_ = &scope;
  core_ = core;
  block_ = block;
  clocks_ = {};
  last_final_mmad_ = 0;
  for (Buffer& buffer : buffers_) {
    for (TouchLog& log : buffer.reads) log.clear();
    for (TouchLog& log : buffer.writes) log.clear();
    buffer.readers = buffer.writers = 0;
  }
}

void RaceChecker::check(const Actor& actor, const Footprint& footprint, Cycles cycle) {
  // Hiding its own accesses from the instruction is simplest when they are added afterwards.
  for (const Access& access : footprint) {
    if (access.space != GM) {
      check_buffer(actor, access, cycle);
    } else if (scope_->tensors[access.region].role != GmRegion::Role::input) {
      check_gm(actor, access, cycle);
    }
  }
  for (const Access& access : footprint) {
    if (access.space != GM) {
      Buffer& buffer = buffers_[access.space];
      (access.writes() ? buffer.writes : buffer.reads)[actor.pipe].add(access, actor);
      (access.writes() ? buffer.writers : buffer.readers) |= 1U << static_cast<int>(actor.pipe);
    } else if (scope_->tensors[access.region].role != GmRegion::Role::input) {
      CheckScope::History& history = scope_->histories[access.region];
      (access.writes() ? history.writes : history.reads).add({{access, actor}, core_, block_});
    }
  }
  if (actor.pipe == Pipe::M && actor.unit_flag == UnitFlag::final) last_final_mmad_ = actor.serial;
}

inline void RaceChecker::check_buffer(const Actor& actor, const Access& access, Cycles cycle) {
  const PipeClock& finished = clocks_[actor.pipe].local;
  const auto scan = [&](PerPipe<TouchLog>& logs, unsigned pipes) {
    for (; pipes != 0; pipes &= pipes - 1) {
      const auto pipe = static_cast<Pipe>(std::countr_zero(pipes));
      logs[pipe].for_each_overlap_after(finished[pipe], access.range, [&](const Touch& earlier) {
        if (access.space == L0C && ordered_in_l0c(earlier.actor, actor)) return;
        report({earlier, core_, block_}, {{access, actor}, core_, block_}, cycle);
      });
    }
  };
  Buffer& buffer = buffers_[access.space];
  scan(buffer.writes, buffer.writers);
  if (access.writes()) scan(buffer.reads, buffer.readers);
}

// An instruction with the unit flag is resolved only once each of its pieces is in the state that
// it waits for, so the earlier user of such a piece has handed it over.
bool RaceChecker::ordered_in_l0c(const Actor& earlier, const Actor& later) const {
  const bool waits = later.unit_flag != UnitFlag::off;
  if (earlier.pipe == later.pipe) {
    return earlier.is_long_mmad || (waits && earlier.unit_flag == UnitFlag::final);
  }
  return waits && (earlier.unit_flag != UnitFlag::off ||
                   (earlier.pipe == Pipe::M && earlier.serial < last_final_mmad_));
}

void RaceChecker::check_gm(const Actor& actor, const Access& access, Cycles cycle) {
  const CheckScope::History& history = scope_->histories[access.region];
  found_.clear();
  history.writes.find(access.range, found_);
  if (access.writes()) history.reads.find(access.range, found_);
  for (const GmTouch* earlier : found_) {
    if (earlier->access.kind == Access::Kind::atomic && access.kind == Access::Kind::atomic)
      continue;
    if (!ordered_before(*earlier, actor.pipe))
      report(*earlier, {{access, actor}, core_, block_}, cycle);
  }
}

bool RaceChecker::ordered_before(const GmTouch& earlier, Pipe pipe) const {
  // Queued blocks may run in any order, on any core.
  if (scope_->blocks_queue && earlier.block != block_) return false;
  const Clock& clock = clocks_[pipe];
  if (earlier.core != core_ && !clock.remote) return false;
  const PipeClock& finished = earlier.core == core_ ? clock.local : (*clock.remote)[earlier.core];
  return earlier.actor.serial <= finished[earlier.actor.pipe];
}

void RaceChecker::report(const GmTouch& earlier, const GmTouch& later, Cycles cycle) const {
  scope_->findings.add(Diagnostic::Kind::race, earlier.actor.where(), later.actor.where(),
                       [&] { return describe_race(*scope_, earlier, later, cycle); });
}

Snapshot RaceChecker::release_to_cores(Pipe pipe, Serial serial) const {
  Clock own;
  release(pipe, serial, own);
  std::vector<PipeClock> all =
      own.remote ? *own.remote : std::vector<PipeClock>(scope_->cores.size());
  all[core_] = own.local;
  return std::make_shared<const std::vector<PipeClock>>(std::move(all));
}

void RaceChecker::acquire_from_cores(Pipe pipe, const Snapshot& flag) {
  acquire(pipe, {(*flag)[core_], flag});
}

}  // namespace cubesim

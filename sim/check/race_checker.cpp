#include "cubesim/sim/check/race_checker.h"

#include <bit>

#include "cubesim/sim/check/race_report.h"
#include "cubesim/sim/check/sum_fractals.h"

namespace cubesim {

void RaceChecker::begin_block(CheckScope& scope, int core, Index block) {
  scope_ = &scope;
  core_ = core;
  block_ = block;
  clocks_ = {};
  fractals_.clear();
  visitors_.clear();
  for (Buffer& buffer : buffers_) {
    for (Touches* touches : {&buffer.reads, &buffer.writes}) {
      for (TouchLog& log : touches->logs) log.clear();
      touches->pipes = 0;
    }
  }
}

void RaceChecker::check(const Actor& actor, const Footprint& footprint, Cycles cycle,
                        RaceChecker& target) {
  reported_.clear();
  if (actor.pipe == Pipe::FIX && actor.unit_flag != UnitFlag::off) follow_filling(footprint);
  // Hiding its own accesses from the instruction is simplest when they are added afterwards.
  for (const Access& access : footprint) {
    if (access.space != GM) {
      check_buffer(actor, access, cycle, access.writes() ? target : *this);
    } else if (scope_->tensors[access.region].role != GmRegion::Role::input) {
      check_gm(actor, access, cycle);
    }
  }
  for (const Access& access : footprint) {
    if (access.writes() && &target != this) {
      target.visits_by(core_, access, actor.pipe).add(access, actor);
    } else if (access.space != GM) {
      Buffer& buffer = buffers_[access.space];
      Touches& touches = access.writes() ? buffer.writes : buffer.reads;
      touches.logs[actor.pipe].add(access, actor);
      touches.newest[actor.pipe] = actor.serial;
      touches.pipes |= 1U << static_cast<int>(actor.pipe);
    } else if (scope_->tensors[access.region].role != GmRegion::Role::input) {
      remember_gm(actor, access);
    }
  }
  if (actor.unit_flag == UnitFlag::final) hand_over(actor, footprint);
}

// A fixpipe that waits for its first sums follows all that their mmad followed.
[[gnu::noinline]] void RaceChecker::follow_filling(const Footprint& footprint) {
  const Access& sums = *std::ranges::find(footprint, L0C, &Access::space);
  acquire(Pipe::FIX, fractals_[sums.range.begin / kSumFractalBytes].before_filling);
}

[[gnu::noinline]] void RaceChecker::hand_over(const Actor& actor, const Footprint& footprint) {
  fractals_.resize(ceil_div(scope_->chip.buffers[L0C], kSumFractalBytes));
  for_each_stretch(footprint, [&](Index first, Index end) {
    for (Index i = first; i < end; ++i) {
      (actor.pipe == Pipe::M ? fractals_[i].filled : fractals_[i].drained) = actor.serial;
      if (actor.pipe == Pipe::M) fractals_[i].before_filling = clocks_[Pipe::M];
    }
  });
}

// Whether the pipe of `earlier` has since given up each fractal that it shares with `range`.
bool RaceChecker::was_handed_over(const Touch& earlier, const Range& range) const {
  if (fractals_.empty()) return false;
  for (Index i = range.begin / kSumFractalBytes; i * kSumFractalBytes < range.end(); ++i) {
    const Serial last = earlier.actor.pipe == Pipe::M ? fractals_[i].filled : fractals_[i].drained;
    const Range bytes = Range::contiguous(i * kSumFractalBytes, kSumFractalBytes);
    if (last < earlier.actor.serial && overlap(bytes, range) &&
        overlap(bytes, earlier.access.range))
      return false;
  }
  return true;
}

// What `pipe` of this core knows to have finished on a core.
inline const PipeClock& RaceChecker::finished_on(int core, Pipe pipe) const {
  const Clock& clock = clocks_[pipe];
  return core == core_ ? clock.local : clock_of(clock.remote, core);
}

[[gnu::always_inline]] inline void RaceChecker::check_buffer(const Actor& actor,
                                                             const Access& access, Cycles cycle,
                                                             RaceChecker& owner) {
  const PipeClock& finished = finished_on(owner.core_, actor.pipe);
  Buffer& buffer = owner.buffers_[access.space];
  for (Touches* touches = &buffer.writes;; touches = &buffer.reads) {
    for (unsigned pipes = touches->pipes; pipes != 0; pipes &= pipes - 1) {
      const auto pipe = static_cast<Pipe>(std::countr_zero(pipes));
      if (touches->newest[pipe] <= finished[pipe]) continue;
      touches->logs[pipe].for_each_near(finished[pipe], access.range, [&](const Touch& earlier) {
        check_pair(earlier, owner.core_, {access, actor}, cycle);
      });
    }
    if (!access.writes() || touches == &buffer.reads) break;
  }
  if (!owner.visitors_.empty()) check_visitors(actor, access, cycle, owner);
}

[[gnu::noinline]] void RaceChecker::check_visitors(const Actor& actor, const Access& access,
                                                   Cycles cycle, RaceChecker& owner) {
  for (Visitor& visitor : owner.visitors_) {
    if (visitor.space != access.space) continue;
    visitor.writes.for_each_near(finished_on(visitor.core, actor.pipe)[visitor.pipe], access.range,
                                 [&](const Touch& earlier) {
                                   check_pair(earlier, visitor.core, {access, actor}, cycle);
                                 });
  }
}

// No flag orders the two.
[[gnu::noinline]] void RaceChecker::check_pair(const Touch& earlier, int core, const Touch& later,
                                               Cycles cycle) {
  const Range& range = later.access.range;
  if (!overlap(earlier.access.range, range) ||
      (later.access.space == L0C && ordered_in_l0c(earlier, later.actor, range)))
    return;
  report({earlier, core, block_}, {later, core_, block_}, cycle);
}

[[gnu::noinline]] TouchLog& RaceChecker::visits_by(int core, const Access& access, Pipe pipe) {
  const auto known = std::ranges::find(visitors_, core, &Visitor::core);
  if (known != visitors_.end()) return known->writes;
  return visitors_.emplace_back(Visitor{core, access.space, pipe, {}}).writes;
}

bool RaceChecker::ordered_in_l0c(const Touch& earlier, const Actor& later,
                                 const Range& range) const {
  const bool same_pipe = earlier.actor.pipe == later.pipe;
  // Only an mmad that starts where a long one started stays behind it all the way.
  if (same_pipe && earlier.actor.is_long_mmad && earlier.access.range.begin == range.begin)
    return true;
  if (later.unit_flag == UnitFlag::off) return false;
  // It was resolved only once each of its fractals was in the state that it waits for.
  const UnitFlag flag = earlier.actor.unit_flag;
  return flag == UnitFlag::final || (flag == UnitFlag::keep && !same_pipe) ||
         was_handed_over(earlier, range);
}

[[gnu::noinline]] void RaceChecker::remember_gm(const Actor& actor, const Access& access) {
  CheckScope::History& history = scope_->histories[access.region];
  (access.writes() ? history.writes : history.reads).add({{access, actor}, core_, block_});
}

[[gnu::noinline]] void RaceChecker::check_gm(const Actor& actor, const Access& access,
                                             Cycles cycle) {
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
  return earlier.actor.serial <= finished_on(earlier.core, pipe)[earlier.actor.pipe];
}

[[gnu::noinline]] void RaceChecker::report(const GmTouch& earlier, const GmTouch& later,
                                           Cycles cycle) {
  // An instruction counts once against a line, however many of their ranges meet.
  if (std::ranges::any_of(reported_, [&](Where line) {
        return line.line == earlier.actor.line && line.file == earlier.actor.file;
      }))
    return;
  reported_.push_back(earlier.actor.where());
  scope_->findings.add(Diagnostic::Kind::race, earlier.actor.where(), later.actor.where(),
                       [&] { return describe_race(*scope_, earlier, later, cycle); });
}

Snapshot RaceChecker::release_to_cores(Pipe pipe, Serial serial) const {
  Clock own;
  release(pipe, serial, own);
  return with_clock(own.remote, core_, own.local);
}

void RaceChecker::acquire_from_cores(Pipe pipe, const Snapshot& flag) {
  acquire(pipe, {clock_of(flag, core_), flag});
}

}  // namespace cubesim

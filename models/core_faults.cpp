// How a core explains what a kernel did wrong with its flags and modes.

#include "cubesim/models/core.h"

namespace cubesim::model {

using Kind = Diagnostic::Kind;

namespace {

const PipeQueue* full_queue(const PerPipe<PipeQueue*>& pipes) {
  const auto* full = std::ranges::find_if(pipes, [](const PipeQueue* queue) {
    return queue != nullptr && !queue->has_room() && !queue->empty();
  });
  return full == pipes.end() ? nullptr : *full;
}

std::string fix_for_wait(const Op& op, bool stalled_by_queue) {
  if (const auto* cross = std::get_if<CrossWait>(&op); cross != nullptr && cross->rank >= 0)
    return "the same core of that rank must signal this one, once for each wait_signal";
  if (std::holds_alternative<CrossWait>(op))
    return "every core that the flag's mode names must cross_set it, once for each cross_wait";
  if (!std::holds_alternative<WaitFlag>(op))
    return "give UnitFlag::final to a tile's last mmad and to its store, and UnitFlag::keep to its "
           "other mmads";
  return fmt::format(
      "give each wait its set, and set a loop's \"free\" flags once before the loop{}",
      stalled_by_queue ? "; if the set is yet to come, issue the set sooner" : "");
}

}  // namespace

void CoreModule::report_double_set(const FlagBoard::State& state, const FlagBoard::Mark& first,
                                   const FlagBoard::Mark& second) {
  launch_->findings.add(Kind::double_set, first.where, second.where, [&] {
    Diagnostic fault(Kind::double_set, site_of(second.where, state.flag.from, second.time),
                     fmt::format("flag {} is set on {} while it is still up, which is undefined",
                                 to_string(state.flag), to_string(id)));
    fault.notes.emplace_back(first.where, "it was set here");
    if (state.last_wait.serial > first.serial && state.last_wait.serial < second.serial) {
      fault.notes.emplace_back(
          state.last_wait.where,
          fmt::format("{} reaches this wait at cycle {}, after the second set at cycle {}",
                      cubesim::name(state.flag.to), state.last_wait.time, second.time));
    }
    fault.fix = fmt::format(
        "use another id, or make {} wait for a flag back from {} before it sets this one again",
        cubesim::name(state.flag.from), cubesim::name(state.flag.to));
    return fault;
  });
}

void CoreModule::report_death(Kind kind, const std::string& how) {
  advance();  // Its earlier instructions come first: a fault among them is the likelier cause.
  const bool has_issued = last_issued_ != nullptr;
  launch_->stop(
      {kind,
       site_of(has_issued ? last_issued_->instruction.where : Where{"", 0}, Pipe::S, scalar_.time),
       fmt::format(
           "the kernel {} on {}, {}", how, to_string(id),
           has_issued ? "after the instruction at this line" : "before its first instruction")});
}

void CoreModule::report_state_left_behind() {
  const auto left = [&](Kind kind, const Site& site, int variant, const std::string& what,
                        const std::string& fix) {
    launch_->findings.add(
        kind, site.where, site.where,
        [&] {
          Diagnostic fault(kind, site,
                           fmt::format("{} when {} ends; the next launch would inherit that", what,
                                       to_string(id)));
          fault.fix = fix;
          return fault;
        },
        variant);
  };
  for (FlagBoard::State& state : flags_.states()) {
    if (state.sets.empty()) continue;
    if (state.sets.size() > 1) report_double_set(state, state.sets[0], state.sets[1]);
    const Flag& flag = state.flag;
    left(Kind::flag_left_set, site_of(state.sets.front().where, flag.from, state.sets.front().time),
         (static_cast<int>(flag.from) * kPipes + static_cast<int>(flag.to)) * kFlagIds + flag.id,
         fmt::format("flag {} is still set", to_string(flag)),
         "wait for it before the kernel ends; a barrier does not clear it");
  }
  if (const auto full = unit_flags_.first_full()) {
    left(Kind::unit_flag_left_set, site_of(full->filled_by, Pipe::M, pipes_[Pipe::M]->done_at), 0,
         fmt::format("the unit flag still marks {} B of L0C from {:#x} as full",
                     unit_flags_.full_count() * kSumFractalBytes, full->address),
         "store all that this mmad fills with UnitFlag::final");
  }
  const auto mode_left = [&](Where where, const std::string& what, std::string_view call) {
    left(Kind::mode_left_on, site_of(where, Pipe::S, scalar_.time), 0, what,
         fmt::format("call {} before the kernel ends", call));
  };
  if (modes_.atomic != Atomic::none)
    mode_left(atomic_set_at_, "the atomic mode is still on", "set_atomic(Atomic::none)");
  if (mask_set_at_) mode_left(*mask_set_at_, "the vector mask is still changed", "set_mask({})");
  if (modes_.hf32 != Hf32::off)
    mode_left(hf32_set_at_, "the HF32 mode is still on", "set_hf32(Hf32::off)");
  if (modes_.overflow != initial_modes(chip_).overflow) {
    mode_left(
        overflow_set_at_, "the overflow mode is still changed",
        chip_.ieee_overflow ? "set_overflow(Overflow::ieee)" : "set_overflow(Overflow::saturate)");
  }
}

std::string CoreModule::explain_wait(PipeQueue& queue) {
  const Op& op = queue.front().instruction.op;
  if (const auto* cross = std::get_if<CrossWait>(&op)) {
    if (cross->rank >= 0)
      return fmt::format("waits for {}, which its counterpart there has not sent",
                         flag_name(*cross));
    return fmt::format("waits for cross-core flag {}: {}", cross->id,
                       exchange_.explain_wait(position_, cross->id));
  }
  if (std::holds_alternative<BarrierAll>(op)) return "waits at barrier_all for the other pipes";
  if (std::holds_alternative<Mmad>(op))
    return "waits on the unit flag for L0C that no fixpipe has emptied with UnitFlag::final";
  const auto* wait = std::get_if<WaitFlag>(&op);
  if (wait == nullptr)
    return "waits on the unit flag for L0C that no mmad has filled with UnitFlag::final";

  const std::string waits = fmt::format("waits for flag {}", to_string(*wait));
  const PipeQueue& setter = *pipes_[wait->from];
  for (int i = 0; i < setter.size(); ++i) {
    const Instruction& queued = setter.at(i).instruction;
    const auto* set = std::get_if<SetFlag>(&queued.op);
    if (set == nullptr || set->to != wait->to || set->id != wait->id) continue;
    return fmt::format("{}, whose set at line {} is held up in {} behind line {}", waits,
                       queued.where.line, cubesim::name(wait->from),
                       setter.at(0).instruction.where.line);
  }
  const FlagBoard::State& state = *flags_.find(*wait);
  const std::string history =
      state.last_wait.serial == 0
          ? (kernel_returned_ ? "it was never set" : "it has not been set yet")
          : fmt::format("the wait at line {} took its last set, from line {}",
                        state.last_wait.where.line, state.last_taken.where.line);
  if (kernel_returned_) return fmt::format("{}, and no set is left: {}", waits, history);
  const PipeQueue* full = scalar_.empty() ? full_queue(pipes_) : nullptr;
  const std::string stall =
      full != nullptr
          ? fmt::format("{}'s queue of {} is full", cubesim::name(full->pipe), full->size())
          : fmt::format("it waits at line {}", scalar_.at(0).instruction.where.line);
  return fmt::format("{}: {}, and the scalar unit can issue no more while {}", waits, history,
                     stall);
}

void CoreModule::explain_deadlock(std::vector<Diagnostic>& stuck) {
  std::vector<PipeQueue*> blocked;
  for (PipeQueue* queue : pipes_) {
    if (queue != nullptr && !queue->empty()) blocked.push_back(queue);
  }
  std::ranges::sort(blocked, {}, [](PipeQueue* queue) { return queue->front().serial; });
  for (PipeQueue* queue : blocked) {
    const Site site = site_of(queue->front().instruction.where, queue->pipe, queue->ready_at());
    stuck.emplace_back(Kind::deadlock, site,
                       fmt::format("{} {}", unit_of(site), explain_wait(*queue)));
    stuck.back().fix =
        fix_for_wait(queue->front().instruction.op, !kernel_returned_ && scalar_.empty());
  }
}

}  // namespace cubesim::model

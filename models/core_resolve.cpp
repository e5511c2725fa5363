// How a core resolves each kind of instruction. Each resolve() works on the front of its queue,
// and returns false, having changed nothing, while what it waits for is unresolved.

#include <cmath>

#include "cubesim/models/core.h"
#include "cubesim/models/units/cube.h"
#include "cubesim/models/units/datapath.h"
#include "cubesim/models/units/fixpipe.h"
#include "cubesim/models/units/mte.h"
#include "cubesim/models/units/scalar.h"
#include "cubesim/models/units/vector.h"

namespace cubesim::model {
namespace {

const Footprint kNoBytes;

template <class T>
UnitFlag unit_flag_of(const T& op) {
  if constexpr (requires { op.unit_flag; }) return op.unit_flag;
  return UnitFlag::off;
}

template <class T>
bool uses_gm(const T& op) {
  if constexpr (requires { op.src.space == op.dst.space; })
    return op.src.space == GM || op.dst.space == GM;
  return false;
}

template <class T>
bool is_split(const T& op) {
  if constexpr (std::is_same_v<T, Fixpipe>) return op.split != Fixpipe::Split::none;
  return false;
}

template <class T>
int sub_block_of(const T& op) {
  if constexpr (std::is_same_v<T, Fixpipe>) return op.sub_block;
  return 0;
}

}  // namespace

[[gnu::noinline]] void CoreModule::tell_observer(PipeQueue& queue, const Footprint& footprint,
                                                 const Times& times, const Cause& after,
                                                 const Losses& losses) {
  const Entry& entry = queue.front();
  const bool starved = entry.time == times.start && entry.time > queue.free_at;
  launch_->options.observer->record({id, queue.pipe, entry.instruction, footprint, times.start,
                                     times.free, times.end, entry.serial,
                                     starved ? entry.issued_after : -1, after, losses,
                                     tiles_.names(), launch_->tensors});
}

[[gnu::always_inline]] inline void CoreModule::retire_control(PipeQueue& queue, Cycles start,
                                                              Cycles free, const Cause& after) {
  if (launch_->options.observer != nullptr) [[unlikely]]
    tell_observer(queue, kNoBytes, {start, free, free}, after, {});
  queue.retire(free);
}

inline FlagBoard::State& CoreModule::state_of(const Flag& flag) {
  if (FlagBoard::State* known = flags_.find(flag)) [[likely]]
    return *known;
  inspect(flag, *rules_);
  return flags_.add(flag);
}

[[gnu::always_inline]] inline bool CoreModule::resolve(PipeQueue& queue, const SetFlag& op) {
  FlagBoard::State& state = state_of(op);
  const Entry& entry = queue.front();
  const Cycles start = queue.ready_at();
  const Cycles free = start + chip_.sync.flag_cycles;
  FlagBoard::Set& set = state.sets.push();
  static_cast<FlagBoard::Mark&>(set) = {std::max(free, queue.done_at), entry.serial,
                                        entry.instruction.where};
  set.start = start;
  if (checks_) races_.release(queue.pipe, entry.serial, set.clock);
  if (state.sets.size() == 1 && state.came_too_soon(set))
    report_double_set(state, state.last_taken, set);
  retire_control(queue, start, free);
  return true;
}

[[gnu::always_inline]] inline bool CoreModule::resolve(PipeQueue& queue, const WaitFlag& op) {
  FlagBoard::State& state = state_of(op);
  if (state.sets.empty()) return false;
  const Entry& entry = queue.front();
  const FlagBoard::Set& set = state.sets.front();
  const Cycles start = queue.ready_at();
  if (checks_) races_.acquire(queue.pipe, set.clock);
  state.last_taken = static_cast<const FlagBoard::Mark&>(set);
  state.last_wait = {std::max(start, set.time), entry.serial, entry.instruction.where};
  const Cycles free = std::max(start + chip_.sync.flag_cycles, set.time);
  state.sets.pop();
  if (!state.sets.empty() && state.came_too_soon(state.sets.front())) {
    report_double_set(state, state.last_taken, state.sets.front());
  }
  if (queue.pipe == Pipe::S) share_scalar_clock();
  if (launch_->options.observer != nullptr) [[unlikely]]
    tell_observer(queue, kNoBytes, {start, free, free},
                  {id, op.from, set.serial, set.start, set.time}, {});
  queue.retire(free);
  return true;
}

bool CoreModule::resolve(PipeQueue& queue, const Barrier& op) {
  inspect(op, *rules_);
  const Cycles start = queue.ready_at();
  races_.barrier(queue.pipe, queue.front().serial);
  retire_control(queue, start, std::max(start + chip_.sync.flag_cycles, queue.done_at));
  return true;
}

bool CoreModule::resolve(PipeQueue& queue, const BarrierAll& /*op*/) {
  if (!idle()) return false;
  const Cycles start = queue.ready_at();
  Cycles free = start + chip_.sync.flag_cycles;
  Clock finished;
  for (const auto& unit : units_) {
    free = std::max({free, unit->free_at, unit->done_at});
    races_.release(unit->pipe, queue.front().serial, finished);
    races_.acquire(Pipe::S, finished);
  }
  share_scalar_clock();
  retire_control(queue, start, free);
  return true;
}

bool CoreModule::resolve(PipeQueue& queue, const CrossSet& op) {
  inspect(op, *rules_);
  const Entry& entry = queue.front();
  const Cycles start = queue.ready_at();
  const Cycles free = start + chip_.sync.flag_cycles;
  const Cycles arrival =
      std::max(free, queue.done_at) + chip_.sync.cross_core_latency +
      (op.mode == CrossMode::rank && op.rank != id.rank ? chip_.link.latency : 0);
  exchange_.send(position_, op,
                 {site_of(entry.instruction.where, queue.pipe, arrival),
                  races_.release_to_cores(queue.pipe, entry.serial), entry.serial, start});
  queue_effect(entry.instruction, 0, true);
  retire_control(queue, start, free);
  return true;
}

bool CoreModule::resolve(PipeQueue& queue, const CrossWait& op) {
  inspect(op, *rules_);
  const Cycles start = queue.ready_at();
  const auto signal = exchange_.take(position_, op, start);
  if (!signal) return false;
  races_.acquire_from_cores(queue.pipe, signal->history);
  if (queue.pipe == Pipe::S) share_scalar_clock();
  queue_effect(queue.front().instruction, 0, true);
  const Site& set = signal->site;
  retire_control(queue, start, std::max(start + chip_.sync.flag_cycles, set.cycle),
                 {set.core, set.pipe, signal->serial, signal->sent, set.cycle});
  return true;
}

bool CoreModule::resolve(PipeQueue& queue, const SetModes& op) {
  const Instruction& instruction = queue.front().instruction;
  rules_->modes = instruction.modes;
  inspect(op, *rules_);
  if (instruction.modes.atomic != modes_.atomic) atomic_set_at_ = instruction.where;
  if (instruction.modes.hf32 != modes_.hf32) hf32_set_at_ = instruction.where;
  if (instruction.modes.overflow != modes_.overflow) overflow_set_at_ = instruction.where;
  modes_ = instruction.modes;
  retire_control(queue, queue.ready_at(), queue.ready_at() + chip_.sync.flag_cycles);
  return true;
}

bool CoreModule::resolve(PipeQueue& queue, const SetMask& op) {
  inspect(op, *rules_);
  mask_set_at_ = op.mask == Mask{} ? std::nullopt : std::optional(queue.front().instruction.where);
  retire_control(queue, queue.ready_at(), queue.ready_at() + chip_.sync.flag_cycles);
  return true;
}

int CoreModule::rank_holding(const Footprint& footprint, Pipe pipe) const {
  std::optional<Index> holder;
  for (const Access& access : footprint) {
    if (access.space != GM) continue;
    const GmRegion& tensor = launch_->tensors[access.region];
    const Extents& shape = tensor.spec.shape;
    const Index parts = shape.size() > 2 && shape[0] == launch_->grid.ranks ? shape[0] : 1;
    for (const Index byte : {access.range.begin, access.range.end() - 1}) {
      const Index rank = byte / (tensor.bytes / parts);
      if (holder && holder != rank)
        illegal("its bytes of '{}' lie on ranks {} and {}, but a copy reaches one chip",
                tensor.name, *holder, rank);
      if (pipe == Pipe::S && rank != id.rank)
        illegal("that element of '{}' lies on rank {}, which only a copy can reach", tensor.name,
                rank);
      holder = rank;
    }
  }
  return static_cast<int>(holder.value_or(id.rank));
}

// What the scalar unit has waited for comes before all that it issues from now on.
[[gnu::noinline]] void CoreModule::share_scalar_clock() {
  if (!checks_) return;
  for (const auto& unit : units_) {
    unit->then(
        [this, pipe = unit->pipe, clock = races_.clock(Pipe::S)] { races_.acquire(pipe, clock); });
  }
}

template <Work T>
bool CoreModule::resolve(PipeQueue& queue, const T& op) {
  const UnitFlag unit_flag = unit_flag_of(op);
  const bool drains = queue.pipe == Pipe::FIX;
  if (uses_gm(op) && queue.port && queue.port->state != GmPort::State::idle) {
    GmPort& port = *queue.port;
    if (port.state == GmPort::State::in_flight) return false;
    port.state = GmPort::State::idle;
    const Cycles held = std::max<Cycles>(port.window.free - port.streamed, 0);
    complete(queue, op, port.footprint, {port.start, port.streamed + held, port.done + held},
             port.window, port.losses());
    return true;
  }

  const Modes& modes = queue.front().instruction.modes;
  Footprint& footprint = rules_->footprint;
  footprint.clear();
  rules_->modes = modes;
  inspect(op, *rules_);
  Cycles start = queue.ready_at();
  if (footprint.empty()) {
    retire_control(queue, start, start + 1);
    return true;
  }
  UnitFlags::Window window;
  if (unit_flag != UnitFlag::off) {
    const auto open = unit_flags_.wait_until(drains, footprint, start);
    if (!open) return false;
    window = *open;
    start = std::max(start, window.start);
  }
  const int holder = launch_->grid.ranks > 1 ? rank_holding(footprint, queue.pipe) : 0;
  const Cost price = cost(op, footprint, chip_, modes);
  if (uses_gm(op)) {
    queue.port->window = window;
    queue.port->send(footprint, price, start, launch_->tensors, holder);
    return false;
  }
  const Cycles free = std::max(start + whole_cycles(price.occupancy), window.free);
  complete(queue, op, footprint, {start, free, free + price.latency}, window,
           {.wasted = static_cast<Cycles>(price.wasted)});
  return true;
}

template <Work T>
void CoreModule::complete(PipeQueue& queue, const T& op, const Footprint& footprint,
                          const Times& times, const UnitFlags::Window& window,
                          const Losses& losses) {
  const auto [start, free, end] = times;
  constexpr bool kIsMmad = std::is_same_v<T, Mmad>;
  const Instruction& instruction = queue.front().instruction;
  if (unit_flag_of(op) == UnitFlag::final) {
    // Sums reach L0C a latency after they are begun; reading them takes none.
    const Cycles lag = kIsMmad ? end - free : 0;
    unit_flags_.turn(kIsMmad, footprint, start + lag, free + lag, instruction.where,
                     queue.front().serial);
  }
  if (!is_split(op)) {
    take_effect(queue, instruction, op, footprint, start);
  } else if constexpr (std::is_same_v<T, Fixpipe>) {
    Inspector rules = *rules_;
    for (int vector_core = 0; vector_core < kVectorCoresPerCube; ++vector_core) {
      const Fixpipe half = op.half(vector_core);
      rules.footprint.clear();
      inspect(half, rules);
      take_effect(queue, {half, instruction.modes, instruction.where}, half, rules.footprint,
                  start);
    }
  }
  if (queue.pipe == Pipe::S || (queue.pipe == Pipe::V && chip_.vector.in_order))
    races_.barrier(queue.pipe, queue.front().serial);
  if (queue.pipe == Pipe::S) share_scalar_clock();
  if (launch_->options.observer != nullptr) [[unlikely]] {
    const Pipe other = kIsMmad ? Pipe::FIX : Pipe::M;
    const Cause after = window.free == free     ? Cause{id, other, window.last_by, 0, free - 1}
                        : window.start == start ? Cause{id, other, window.first_by, 0, start}
                                                : Cause{};
    tell_observer(queue, footprint, times, after, losses);
  }
  queue.work(start, free, end);
  queue.retire(free);
}

// Checks the instruction, and has its bytes changed.
template <Work T>
void CoreModule::take_effect(PipeQueue& queue, const Instruction& instruction, const T& op,
                             const Footprint& footprint, Cycles start) {
  const Access& last = footprint.back();
  const bool is_remote = last.space != GM && owner(last.space) != id.kind;
  CoreModule& target = is_remote ? *peers_[sub_block_of(op)] : *this;
  for (const Access& access : footprint) {
    if (access.space != GM)
      (access.writes() ? target : *this).buffers_[access.space]->reach(access.range.end());
  }
  bool is_long_mmad = false;
  Index weight = last.range.bytes() / 8;
  if constexpr (std::is_same_v<T, Mmad>) {
    is_long_mmad = op.row_fractals() * op.col_fractals() >= chip_.cube.ordered_fractals;
    launch_->flops += static_cast<double>(2 * op.m * op.n * op.k);
    weight = op.m * op.n * op.k / 32;
  }
  if (checks_) {
    const Where where = instruction.where;
    races_.check({where.file, where.line, queue.front().serial, queue.pipe,
                  static_cast<std::uint8_t>(instruction.code()), unit_flag_of(op), is_long_mmad},
                 footprint, start, target.races_);
    unwritten_.check(op, instruction, footprint, site_of(where, queue.pipe, start),
                     target.unwritten_);
  }
  // Nothing writes a control tensor, so reading it need not wait for the queued arithmetic.
  if (std::is_same_v<T, ScalarRead> && last.space == GM && launch_->tensors[last.region].is_control)
    return apply(instruction.op, instruction.modes, datapath());
  queue_effect(instruction, weight, last.kind == Access::Kind::atomic);
  if (launch_->effects && !last.writes())
    launch_->drain_effects();  // The kernel needs the value now.
  if (!launch_->effects && (last.space == UB || !last.writes()))
    apply_to_control_data(instruction, footprint, Move<T>, target);
}

inline void CoreModule::queue_effect(const Instruction& instruction, Index weight,
                                     bool in_global_order) {
  if (!launch_->effects) return;
  launch_->effects->push(position_, instruction, weight, in_global_order);
  if (launch_->effects->full()) launch_->drain_effects();
}

// Returns whether it resolved anything.
inline bool CoreModule::resolve_queue(PipeQueue& queue) {
  const auto resolve_front = [&] {
    const Op& op = queue.front().instruction.op;
    // Most instructions are flags; testing for them first spares the jump through a table.
    if (const auto* wait = std::get_if<WaitFlag>(&op)) return resolve(queue, *wait);
    if (const auto* set = std::get_if<SetFlag>(&op)) return resolve(queue, *set);
    return std::visit([&](const auto& held) { return resolve(queue, held); }, op);
  };
  const int before = queue.size();
  try {
    while (!queue.empty() && resolve_front()) {
    }
  } catch (const IllegalInstruction& error) {
    const Instruction& instruction = queue.front().instruction;
    launch_->stop({Diagnostic::Kind::illegal_instruction,
                   site_of(instruction.where, queue.pipe, queue.ready_at()),
                   fmt::format("{} on {}: {}", instruction.name(), to_string(id), error.what())});
  } catch (...) {
    launch_->abandon(std::current_exception());
  }
  return queue.size() != before;
}

void CoreModule::advance() {
  for (bool progress = true; progress && !launch_->stopped;) {
    progress = false;
    for (const auto& unit : units_) progress |= !unit->empty() && resolve_queue(*unit);
    progress |= !scalar_.empty() && resolve_queue(scalar_);
  }
}

}  // namespace cubesim::model

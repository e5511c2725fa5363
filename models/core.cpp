#include "cubesim/models/core.h"

#include "cubesim/models/units/datapath.h"

namespace cubesim::model {

CoreModule::CoreModule(const sc_core::sc_module_name& name, CoreId id, const Chip& chip,
                       const Timebase& time, L2& l2, FlagExchange& exchange)
    : sc_module(name), id(id), chip_(chip), time_(time), exchange_(exchange), tiles_(chip) {
  pipes_[Pipe::S] = &scalar_;
  for (const Pipe pipe : {Pipe::MTE2, Pipe::MTE1, Pipe::M, Pipe::V, Pipe::FIX, Pipe::MTE3}) {
    if (!has_pipe(id.kind, pipe)) continue;
    pipes_[pipe] = units_
                       .emplace_back(std::make_unique<PipeQueue>(kUnitNames[pipe].data(), pipe,
                                                                 chip.scalar.queue_depth))
                       .get();
    if (pipe == Pipe::MTE2 || pipe == Pipe::MTE3 || pipe == Pipe::FIX) {
      pipes_[pipe]->port.emplace(pipe, time, [this] { wake(); }).socket.bind(l2.add_port());
    }
  }
  for (const Space buffer : kBuffers) {
    if (owner(buffer) == id.kind)
      buffers_[buffer] = std::make_unique<Buffer>(kSpaceNames[buffer].data(), chip.buffers[buffer]);
  }
}

void CoreModule::begin_launch(Launch& launch, int position) {
  launch_ = &launch;
  position_ = position;
  checks_ = launch.options.checks;
  rules_.emplace(chip_, id.kind, launch.tensors);
  rules_->ranks = launch.grid.ranks;
  peers_.clear();
  issued_ = 0;
  active_ = 0;
  tiles_.reset();
  for (PipeQueue* pipe : pipes_) {
    if (pipe != nullptr) pipe->begin_launch();
  }
  for (const auto& buffer : buffers_) {
    if (buffer) buffer->begin_launch();
  }
}

void CoreModule::add_peer(CoreModule& peer) {
  peers_.push_back(&peer);
  rules_->has_peers = true;
}

void CoreModule::start_block(const Core::Place& place, Cycles start,
                             std::function<void(Cycles)> on_end) {
  scalar_.time = block_start_ = start;
  flags_.reset();
  tiles_.begin_block();
  unit_flags_.reset(chip_.buffers[L0C]);
  races_.begin_block(launch_->scope, position_, place.block);
  unwritten_.begin_block(launch_->scope, position_);
  modes_ = initial_modes(chip_);
  mask_set_at_.reset();
  control_.reset(chip_.buffers[UB]);
  last_issued_ = nullptr;
  held_by_ = 0;
  issuing_ = 0;
  scalar_.load([this, place, on_end = std::move(on_end)] {
    run_block(place);
    Cycles end = scalar_.time;
    for (const auto& unit : units_) end = std::max({end, unit->free_at, unit->done_at});
    active_ += end - block_start_;
    scalar_.busy += issuing_;
    scalar_.occupied += issuing_;
    if (Observer* observer = launch_->options.observer)
      observer->end_block(id, {place.block, block_start_, end, issuing_});
    on_end(end);
  });
}

void CoreModule::run_block(const Core::Place& place) {
  try {
    Core core(*this, chip_, tiles_, place);
    kernel_returned_ = false;
    launch_->body(core);
    kernel_returned_ = true;
    if (run_until([&] { return idle(); })) report_state_left_behind();
  } catch (const Stopped&) {
    launch_->stopped = true;
  } catch (const RequestError&) {
    launch_->abandon(std::current_exception());
  } catch (const std::exception& error) {
    report_death(Diagnostic::Kind::exception, fmt::format("threw \"{}\"", error.what()));
  } catch (const boost::context::detail::forced_unwind&) {
    throw;
  } catch (...) {
    report_death(Diagnostic::Kind::exception, "threw an exception");
  }
}

void CoreModule::wake() {
  if (!scalar_.running()) return;
  if (const auto death = scalar_.resume(launch_->instructions))
    report_death(Diagnostic::Kind::crash, *death);
}

bool CoreModule::idle() const {
  return std::ranges::all_of(units_, [](const auto& unit) { return unit->empty(); });
}

// Runs on the fibre. Returns false once the launch has stopped.
template <class Condition>
bool CoreModule::run_until(Condition condition) {
  while (!launch_->stopped) {
    advance();
    if (launch_->stopped) break;
    if (condition()) return true;
    scalar_.suspend();
  }
  return false;
}

Instruction* CoreModule::enqueue(Pipe pipe) {
  PipeQueue* queue = pipes_[pipe];
  if (++launch_->instructions >= launch_->next_checkpoint || launch_->stopped || queue == nullptr ||
      !queue->has_room() || issued_ == 0) [[unlikely]]
    return enqueue_after_waiting(pipe);
  return issue_to(*queue);
}

[[gnu::noinline]] Instruction* CoreModule::enqueue_after_waiting(Pipe pipe) {
  // An instruction for a pipe that is not there goes to the scalar unit, which refuses it.
  PipeQueue& queue = pipes_[pipe] != nullptr ? *pipes_[pipe] : scalar_;
  queue.make_slots();
  if (launch_->instructions >= launch_->next_checkpoint) checkpoint();
  if (launch_->stopped || (!queue.has_room() && !run_until([&] { return queue.has_room(); })))
    return nullptr;
  if (issued_ == 0) fetch_code();
  return issue_to(queue);
}

inline Instruction* CoreModule::issue_to(PipeQueue& queue) {
  Entry& entry = queue.push();
  if (entry.time > scalar_.time) held_by_ = entry.serial;
  entry.serial = ++issued_;
  entry.issued_after = held_by_;
  const Cycles cycles = chip_.scalar.issue_cycles;
  entry.time = scalar_.time = std::max(scalar_.time, entry.time) + cycles;
  issuing_ += cycles;
  last_issued_ = &entry;
  return &entry.instruction;
}

// Every core starts with an empty instruction cache, and the lines of the code are served in turn:
// to each cube core, and to each pair of vector cores. It counts as a part of the launch.
void CoreModule::fetch_code() {
  const Grid& grid = launch_->grid;
  const Index slots = std::min(grid.blocks, grid.cores);
  const Index caches = grid.mix == CoreMix::vector ? ceil_div(slots, kVectorCoresPerCube)
                       : grid.mix == CoreMix::both ? 2 * slots
                                                   : slots;
  const Cycles cycles =
      std::llround(static_cast<double>(caches - 1) * chip_.launch.code_fetch_us * chip_.clock_mhz);
  scalar_.time += cycles;
  block_start_ += cycles;
}

void CoreModule::spend(Cycles cycles) {
  scalar_.time += cycles;
  issuing_ += cycles;
}

bool CoreModule::settle() {
  if (!run_until([&] { return scalar_.empty(); })) return false;
  if (scalar_.free_at > scalar_.time) held_by_ = issued_;
  scalar_.time = std::max(scalar_.time, scalar_.free_at);
  return true;
}

void CoreModule::checkpoint() {
  constexpr Index kInterval = 1 << 16;
  const Index limit = launch_->options.instruction_limit;
  launch_->next_checkpoint = std::min(launch_->instructions + kInterval, limit + 1);
  if (launch_->instructions > limit) {
    Diagnostic fault(
        Diagnostic::Kind::instruction_limit,
        site_of(last_issued_ != nullptr ? last_issued_->instruction.where : Where{"", 0}, Pipe::S,
                scalar_.time),
        fmt::format("the launch passed its limit of {} instructions, here on {}", limit,
                    to_string(id)));
    fault.fix = "look for a loop that never ends, or raise the limit with --max-instructions";
    return launch_->stop(std::move(fault));
  }
  try {
    launch_->report_progress();
  } catch (...) {
    launch_->abandon(std::current_exception());
  }
}

void CoreModule::report(Diagnostic diagnostic) {
  diagnostic.core = id;
  diagnostic.cycle = scalar_.time;
  if (diagnostic.kind == Diagnostic::Kind::illegal_instruction) {
    advance();
    return launch_->stop(std::move(diagnostic));
  }
  const int other_line = diagnostic.notes.empty() ? 0 : diagnostic.notes.front().line;
  launch_->findings.add(diagnostic.kind, {"", diagnostic.error.line}, {"", other_line},
                        [&] { return diagnostic; });
}

void CoreModule::observe(Pipe pipe, Space buffer, std::function<void(const std::byte*)> look) {
  (pipes_[pipe] != nullptr ? *pipes_[pipe] : scalar_).then([this, buffer, look = std::move(look)] {
    if (!buffers_[buffer]) return;  // It is another core's to print.
    if (!launch_->effects) return look(nullptr);
    launch_->drain_effects();
    look(buffers_[buffer]->all_bytes());
  });
}

Datapath CoreModule::datapath() {
  Datapath path{chip_, launch_->tensors, id.kind};
  for (const Space buffer : kBuffers) {
    if (buffers_[buffer]) path.buffers[buffer] = buffers_[buffer]->bytes();
  }
  for (std::size_t i = 0; i < peers_.size(); ++i) {
    if (id.kind == CoreKind::cube) path.vector_ubs.at(i) = peers_[i]->buffers_[UB]->bytes();
    if (id.kind == CoreKind::vector) path.buffers[L1] = peers_[i]->buffers_[L1]->bytes();
  }
  return path;
}

// Without the data, a kernel can still branch on what it has copied from control tensors.
void CoreModule::apply_to_control_data(const Instruction& instruction, const Footprint& footprint,
                                       bool only_moves, CoreModule& target) {
  const Access& last = footprint.back();
  const bool real = (only_moves || !last.writes()) && control_.knows(footprint, launch_->tensors);
  if (!last.writes() && !real) {
    refuse(
        "{}:{}: the kernel reads {}, which a timing-only run never computes; declare its source "
        "with control_input(), or run with data",
        instruction.where.file, instruction.where.line,
        launch_->scope.describe(position_, last.space, last.region, last.range));
  }
  if (real) apply(instruction.op, instruction.modes, datapath());
  target.control_.note(footprint, real);
}

}  // namespace cubesim::model

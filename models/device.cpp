#include "cubesim/models/device.h"

#include "cubesim/models/kernel_call.h"
#include "cubesim/models/memory/global_memory.h"
#include "cubesim/models/simulation.h"
#include "cubesim/models/staging.h"
#include "cubesim/models/system.h"
#include "cubesim/sim/support/parallel.h"
#include "cubesim/sim/support/text.h"

namespace cubesim {

using Role = GmRegion::Role;

struct Device::State {
  // A tensor of the device, as one launch knows it.
  struct Operand {
    std::string name;
    Role role;
    Index region;
  };

  State(Chip profile, Options options)
      : chip(std::move(profile)),
        options(std::move(options)),
        memory(chip, !this->options.timing_only) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { dismantle(); }

  void dismantle() {
    if (!simulation) return;
    {
      const auto entered = simulation->enter();
      module.reset();
    }
    simulation.reset();
  }

  void elaborate(model::ChipModule::Size needed, Index ranks) {
    // How the links are shared depends on the number of chips.
    if (module && module->holds(needed) && module->ranks() == ranks) return;
    dismantle();
    size = {std::max(size.cubes, needed.cubes), std::max(size.vectors, needed.vectors)};
    const auto entered = simulation.emplace().enter();
    module = std::make_unique<model::SystemModule>("system", chip, size, ranks, lines,
                                                   options.main_memory);
  }

  Report run(const Grid& grid, const std::function<void(Core&)>& body,
             const LaunchOptions& launch_options, bool moves_data) {
    std::vector<GmRegion> tensors(1);
    std::vector<GmShadow*> shadows(1);
    for (const Operand& operand : operands) {
      model::GlobalMemory::Allocation& allocation = memory[operand.region].ready();
      tensors.push_back(allocation.region);
      tensors.back().name = operand.name;
      tensors.back().role = allocation.region.is_control ? Role::input : operand.role;
      shadows.push_back(&allocation.shadow);
    }
    while (std::ssize(lines) < grid.ranks) lines.emplace_back(chip.l2.bytes, chip.l2.line_bytes);
    for (model::L2Lines& held : lines) {
      held.cover(memory.end());
      held.begin_launch();
    }
    elaborate(model::ChipModule::size_for(grid), grid.ranks);
    model::Launch launch(chip, grid, body, launch_options, std::move(tensors), std::move(shadows));
    const auto entered = simulation->enter();
    return module->run(launch, !moves_data           ? 0
                               : options.threads > 0 ? options.threads
                                                     : host_threads());
  }

  Report launch(Grid grid, const std::function<void(Core&)>& body, LaunchOptions launch_options,
                Index default_limit) {
    if (launch_options.instruction_limit == 0) launch_options.instruction_limit = default_limit;
    const Index available = grid.mix == CoreMix::vector ? chip.vector_cores() : chip.cube_cores;
    if (grid.cores == 0) grid.cores = available;
    if (grid.blocks < 1 || grid.cores < 1 || grid.cores > available) {
      refuse("cannot launch {} blocks on {} cores; {} has {}", grid.blocks, grid.cores, chip.name,
             available);
    }
    chip.check_ranks(grid.ranks);
    const Index limit = launch_options.instruction_limit;
    if (limit < 1 || limit > kMaxInstructionLimit) {
      refuse("the instruction limit is {}, but must be from 1 to {}", limit, kMaxInstructionLimit);
    }
    if (launch_options.warm_l2)
      run(grid, body, {.checks = false, .instruction_limit = limit}, false);
    Report report = run(grid, body, launch_options, !options.timing_only);
    // Without the checks, nobody has noted what the launch wrote.
    for (const Operand& operand : operands) {
      if (!launch_options.checks && operand.role != Role::input)
        memory[operand.region].shadow.define_all();
    }
    return report;
  }

  Operand bind(const Plan::Operand& wanted, const Bindings& bindings) {
    const auto bound = bindings.find(wanted.name);
    if (bound == bindings.end()) refuse("no tensor is bound to '{}'", wanted.name);
    const TensorSpec& spec = memory[bound->second.region()].region.spec;
    const Layout have = spec.layout();
    const Layout need = wanted.spec.layout();
    if (spec.dtype() != wanted.spec.dtype() || spec.shape != wanted.spec.shape ||
        have.kind != need.kind || have.rows.block != need.rows.block ||
        have.cols.block != need.cols.block) {
      refuse("'{}' is {} {}, but the kernel needs {} {}", wanted.name, to_string(spec.format),
             to_string(spec.shape), to_string(wanted.spec.format), to_string(wanted.spec.shape));
    }
    if (const auto& tensor = memory[bound->second.region()].tensor) wanted.check_contents(*tensor);
    return {wanted.name, wanted.role, bound->second.region()};
  }

  Chip chip;
  Options options;
  model::GlobalMemory memory;
  std::deque<model::L2Lines> lines;          // by rank
  std::vector<Operand> operands;             // of the last launch
  std::map<std::string, Global> workspaces;  // by name, format and shape
  model::ChipModule::Size size;
  std::optional<model::Simulation> simulation;
  std::unique_ptr<model::SystemModule> module;
};

Device::Device(Chip chip, Options options)
    : state_(std::make_unique<State>(std::move(chip), std::move(options))) {}
Device::Device(Device&&) noexcept = default;
Device& Device::operator=(Device&&) noexcept = default;
Device::~Device() = default;

const Chip& Device::chip() const { return state_->chip; }

Global Device::allocate(std::string name, TensorSpec spec) {
  return state_->memory.allocate(std::move(name), std::move(spec), false);
}

Global Device::allocate_control(std::string name, TensorSpec spec) {
  return state_->memory.allocate(std::move(name), std::move(spec), true);
}

Device::Bindings Device::allocate(const Plan& plan) {
  Bindings tensors;
  state_->memory.span(plan.ranks);
  for (const Plan::Operand& operand : plan.operands()) {
    if (operand.role == Role::workspace) continue;
    tensors[operand.name] = state_->memory.allocate(operand.name, operand.spec, operand.is_control);
    if (operand.role == Role::input) mark_written(tensors[operand.name]);
    if (operand.contents) operand.generate(write(tensors[operand.name]));
  }
  return tensors;
}

void Device::reset() {
  state_->memory.clear();
  state_->operands.clear();
  state_->workspaces.clear();
  flush_l2();
}

Tensor& Device::write(const Global& tensor) {
  Tensor& bytes = state_->memory.tensor(tensor.region());
  mark_written(tensor);
  return bytes;
}

const Tensor& Device::read(const Global& tensor) {
  state_->memory[tensor.region()].ready();
  return state_->memory.tensor(tensor.region());
}

void Device::mark_written(const Global& tensor) {
  state_->memory[tensor.region()].fresh = false;
  state_->memory[tensor.region()].shadow.define_all();
}

void Device::flush_l2() {
  for (model::L2Lines& held : state_->lines) held.flush();
}

Report Device::launch(Grid grid, const std::function<void(Core&)>& body,
                      const LaunchOptions& options) {
  state_->operands.clear();
  for (Index region = 1; region <= state_->memory.count(); ++region) {
    state_->operands.push_back({state_->memory[region].region.name, Role::output, region});
  }
  return state_->launch(grid, body, options, kDefaultInstructionLimit);
}

Report Device::launch(Kernel& kernel, const Bindings& bindings, const LaunchOptions& options) {
  Plan::Given given;
  for (const auto& [name, tensor] : bindings) {
    const TensorSpec& spec = state_->memory[tensor.region()].region.spec;
    given[name] = ArrayInfo{spec.dtype(), spec.shape, spec.format};
  }
  const auto copy = [&](const std::string& name, Tensor& into) {
    read(bindings.at(name)).read({0, into.rows()}, {0, into.cols()}, into.data());
  };
  return launch(kernel, kernel.make_plan(chip(), std::move(given), {copy}), bindings, options);
}

Report Device::launch(const Kernel& kernel, const Plan& plan, const Bindings& bindings,
                      const LaunchOptions& options) {
  State& state = *state_;
  std::vector<std::string> names;
  std::vector<State::Operand> operands;
  for (const Plan::Operand& wanted : plan.operands()) {
    if (wanted.role != Role::workspace) {
      names.push_back(wanted.name);
      operands.push_back(state.bind(wanted, bindings));
      continue;
    }
    Global& workspace =
        state.workspaces[wanted.name + to_string(wanted.spec.format) +
                         to_string(wanted.spec.shape) + (wanted.is_control ? "table" : "")];
    if (workspace.region() == 0)
      workspace = state.memory.allocate(wanted.name, wanted.spec, wanted.is_control);
    state.memory[workspace.region()].forget();
    if (wanted.contents) wanted.generate(write(workspace));
    operands.push_back({wanted.name, plan.role_on_chip(wanted), workspace.region()});
  }
  for (const auto& [name, tensor] : bindings) {
    if (std::ranges::find(names, name) == names.end())
      refuse("the kernel has no tensor '{}'; {}", name, suggest(name, names));
  }
  for (const State::Operand& output : operands) {
    for (const State::Operand& other : operands) {
      if (output.role == Role::input || &other == &output || other.region != output.region)
        continue;
      refuse("'{}' and '{}' are bound to one tensor; an output needs its own", other.name,
             output.name);
    }
  }
  std::vector<Index> regions(operands.size());
  std::ranges::transform(operands, regions.begin(), &State::Operand::region);
  state.operands = std::move(operands);
  model::convert_staged(plan, Role::input, state.memory, regions);

  Report report = state.launch(
      {plan.blocks, kernel.mix(), kernel.cores, plan.ranks}, [&](Core& core) { kernel.run(core); },
      options, plan.instruction_limit);
  if (report.finished) model::convert_staged(plan, Role::output, state.memory, regions);
  report.params = kernel.values();
  report.tile_text = plan.tile_text;
  for (const Plan::Operand& operand : plan.operands()) {
    if (operand.role == Role::workspace) continue;
    report.problem += fmt::format("{}{} {} {}", report.problem.empty() ? "" : ", ", operand.name,
                                  name(operand.spec.dtype()), to_string(operand.spec.shape));
  }
  report.tflops = report.time_us > 0 ? plan.flops / report.time_us * 1e-6 : 0;
  report.peak_tflops =
      plan.peak_flops_per_cycle * static_cast<double>(plan.ranks) * chip().clock_mhz * 1e-6;
  return report;
}

void Device::verify(const Kernel& kernel, Report& report) {
  State& state = *state_;
  std::vector<Verifier::Operand> tensors;
  tensors.reserve(state.operands.size());
  for (const State::Operand& operand : state.operands)
    tensors.push_back({operand.name, &state.memory.tensor(operand.region)});
  Verifier verifier(std::move(tensors), initial_modes(state.chip).overflow);
  if (auto fault = call_kernel("verify()", [&] { kernel.verify(verifier); }))
    return report.diagnostics.push_back(std::move(*fault));
  if (verifier.compared() == 0) return;

  std::optional<std::string> failure = verifier.failure();
  for (const State::Operand& operand : state.operands) {
    model::GlobalMemory::Allocation& output = state.memory[operand.region];
    if (operand.role != Role::output || output.shadow.all_defined()) continue;
    const auto element = first_unwritten_element(output.region.spec, output.shadow.get(),
                                                 Range::contiguous(0, output.region.bytes));
    if (element)
      failure = fmt::format("{}{} was never written{}", operand.name, *element,
                            failure ? "; " + *failure : "");
  }
  report.verified = !failure;
  if (failure) report.diagnostics.emplace_back(Diagnostic::Kind::mismatch, *failure);
}

}  // namespace cubesim

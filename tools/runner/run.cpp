#include "cubesim/tools/runner/run.h"

#include "cubesim/models/kernel_call.h"
#include "cubesim/sim/data/host_gemm.h"
#include "cubesim/sim/data/random.h"
#include "cubesim/sim/support/output_file.h"
#include "cubesim/sim/support/parallel.h"
#include "cubesim/sim/support/text.h"
#include "cubesim/tools/runner/input.h"
#include "cubesim/tools/runner/trace_options.h"
#include "cubesim/tools/runner/user_kernel.h"

namespace cubesim {
namespace {

using Role = GmRegion::Role;
using Inputs = std::map<std::string, GivenInput>;
using Files = std::map<std::string, Setting>;

Files output_files_of(const RunRequest& request) {
  Files files;
  for (const Setting& file : request.outputs)
    files[file.key] = {fmt::format("output '{}'", file.key), file.value, file.origin};
  return files;
}

void check_name(const std::string& name, const Setting& given, const Plan& plan, Role role) {
  std::vector<std::string> names;
  for (const Plan::Operand& operand : plan.operands()) {
    if (operand.role == role) names.push_back(operand.name);
  }
  if (std::ranges::find(names, name) != names.end()) return;
  refuse("{}with these parameters the kernel has no {}; {}", given.prefix(), given.key,
         suggest(name, names));
}

void check_distinct(const Files& outputs, const RunRequest& request) {
  std::map<std::string, std::string> writers;
  const auto claim = [&](const std::string& path, const std::string& user) {
    const auto [first, is_new] = writers.try_emplace(resolved_path(path), user);
    if (!is_new && !first->first.empty())
      refuse("{} and {} are both {}", first->second, user, path);
  };
  if (request.options.trace.given()) {
    request.protect_from(request.options.trace);
    claim(request.options.trace, "the trace");
  }
  for (const auto& [name, file] : outputs) claim(file.value, file.key);
}

Device::Bindings prepare_tensors(Device& device, const Plan& plan, const Inputs& inputs,
                                 const RunOptions& options) {
  Device::Bindings tensors = device.allocate(plan);
  for (const Plan::Operand& operand : plan.operands()) {
    if (operand.role != Role::input) continue;
    const Global& tensor = tensors[operand.name];
    const auto given = inputs.find(operand.name);
    const bool has_bytes = !options.timing_only || operand.is_control;
    if (given != inputs.end()) {
      has_bytes ? given->second.read(device.write(tensor)) : given->second.check(operand.spec);
    } else if (has_bytes) {
      fill_random(device.write(tensor), options.seed, operand.name);
      if (operand.generate) operand.generate(device.write(tensor));
    }
  }
  return tensors;
}

}  // namespace

KernelInfo resolve_kernel(const Setting& name_or_file) {
  try {
    return is_kernel_source(name_or_file.value) ? load_user_kernel(name_or_file.value)
                                                : find_kernel(name_or_file.value);
  } catch (const RequestError& error) {
    refuse("{}{}", name_or_file.prefix(), error.what());
  }
}

Plan plan_kernel(Kernel& kernel, const Chip& chip, const RunRequest& request) {
  for (const Setting& param : request.params) kernel.set(param);
  const Inputs inputs = given_inputs(request);
  Plan::Given given;
  for (const auto& [name, input] : inputs) given[name] = input.peek();
  const auto read = [inputs](const std::string& name, Tensor& tensor) {
    inputs.at(name).read(tensor);
  };
  return kernel.make_plan(chip, std::move(given),
                          {read, static_cast<std::uint64_t>(*request.options.seed)});
}

Device& Runner::device_for(const RunRequest& request) {
  const RunOptions& options = request.options;
  std::string description =
      fmt::format("{}\n{} {}", *options.chip, *options.timing_only, *options.threads);
  for (const Setting& value : request.chip_overrides)
    description += fmt::format("\n{}={}", value.key, value.value);
  if (!device_ || description != device_description_) {
    device_.emplace(load_chip(options.chip, request.chip_overrides),
                    Device::Options{.timing_only = options.timing_only,
                                    .threads = static_cast<int>(options.threads)});
    device_description_ = std::move(description);
  }
  return *device_;
}

Report Runner::run(const KernelInfo& info, const RunRequest& request, const OnProgress& on_progress,
                   const OnOutput& on_output) {
  const RunOptions& options = request.options;
  const std::unique_ptr<Kernel> kernel = info.create();
  Device& device = device_for(request);
  const std::unique_ptr<Device, void (*)(Device*)> frees_tensors(
      &device, [](Device* used) { used->reset(); });
  const Inputs inputs = given_inputs(request);
  const Files outputs = output_files_of(request);
  std::optional<Plan> planned;
  if (auto fault = call_kernel(
          "plan()", [&] { planned.emplace(plan_kernel(*kernel, device.chip(), request)); })) {
    Report report;
    report.kernel = info.name;
    report.chip = device.chip().name;
    report.diagnostics.push_back(std::move(*fault));
    return report;
  }
  const Plan& plan = planned.value();
  for (const auto& [name, input] : inputs) check_name(name, input.source, plan, Role::input);
  for (const auto& [name, file] : outputs) check_name(name, file, plan, Role::output);
  check_distinct(outputs, request);

  std::map<std::string, OutputFile> output_files;
  for (const auto& entry : outputs) {
    entry.second.blame([&] {
      if (options.timing_only) refuse("a timing-only run computes no outputs");
      is_npy_path(entry.second.value);
      output_files.try_emplace(entry.first, entry.second.value);
    });
  }
  std::optional<TraceWriter> trace;
  TraceWriter::Options what_to_trace = trace_options(request, device.chip());
  if (options.trace.given()) trace.emplace(options.trace, device.chip(), std::move(what_to_trace));

  const Device::Bindings tensors = prepare_tensors(device, plan, inputs, options);
  LaunchOptions launch{.warm_l2 = *options.l2 == RunOptions::L2::warm,
                       .checks = !options.no_checks,
                       .instruction_limit = options.max_instructions,
                       .observer = trace ? &*trace : nullptr};
  if (on_progress) {
    launch.on_progress = [&](const Progress& done) {
      on_progress({RunProgress::Phase::simulating, done.instructions,
                   plan.flops > 0 ? std::min(done.flops / plan.flops, 1.0) : -1});
    };
  }
  Report report = device.launch(*kernel, plan, tensors, launch);
  report.kernel = info.name;

  if (report.finished && !options.timing_only && !options.no_verify) {
    if (on_progress) on_progress({RunProgress::Phase::verifying, report.instructions});
    set_host_gemm_threads(options.threads.given() ? static_cast<int>(options.threads)
                                                  : host_threads());
    device.verify(*kernel, report);
  }
  if (report.finished) {
    for (auto& [name, file] : output_files) write_tensor_file(file, device.read(tensors.at(name)));
    for (auto& [name, file] : output_files) file.commit();
  }
  for (const Plan::Operand& operand : plan.operands()) {
    if (on_output && report.finished && !options.timing_only && operand.role == Role::output)
      on_output(operand.name, device.read(tensors.at(operand.name)));
  }
  if (trace) trace->finish(report);
  return report;
}

}  // namespace cubesim

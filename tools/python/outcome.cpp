#include "cubesim/tools/python/outcome.h"

#include <mutex>

#include "cubesim/sim/support/crash_trap.h"
#include "cubesim/sim/trace/json_value.h"
#include "cubesim/tools/runner/child_process.h"
#include "cubesim/tools/runner/run.h"

namespace cubesim::python {
namespace {

void describe(const Report& report, Outcome& outcome) {
  outcome.report = to_json(report);
  outcome.faults = describe_faults(report);
}

Outcome run_here(Runner& runner, const KernelInfo& kernel, const RunRequest& request,
                 const OnWait& on_wait) {
  Outcome outcome;
  const auto keep = [&](const std::string& name, const Tensor& tensor) {
    Tensor array({{tensor.spec().dtype()}, tensor.spec().shape});
    tensor.read({0, tensor.rows()}, {0, tensor.cols()}, array.data());
    outcome.outputs.push_back({name, std::move(array)});
  };
  describe(runner.run(
               kernel, request, [&](const RunProgress& /*progress*/) { on_wait(); }, keep),
           outcome);
  return outcome;
}

// Elaborating a chip takes longer than a small run, so the last one is kept. A profile's file may
// have changed by the next call.
Outcome run_stock_kernel(const KernelInfo& kernel, const RunRequest& request,
                         const OnWait& on_wait) {
  static std::mutex mutex;
  static Runner& kept = *new Runner;  // At exit, SystemC may be gone before it.
  const std::unique_lock lock(mutex, std::try_to_lock);
  Runner own;
  const bool can_share = lock.owns_lock() && !is_chip_file(request.options.chip);
  return run_here(can_share ? kept : own, kernel, request, on_wait);
}

void run_and_send(const KernelInfo& kernel, const RunRequest& request, LineSocket& parent) {
  enable_crash_traps();
  Runner runner;
  Outcome outcome;
  Json head;
  try {
    outcome = run_here(runner, kernel, request, [] {});
    head = {{"report", outcome.report}, {"faults", outcome.faults}, {"outputs", Json::array()}};
  } catch (const RequestError& error) {
    head = {{"refusal", error.what()}};
  }
  for (const auto& [name, tensor] : outcome.outputs)
    head["outputs"].push_back({name, tensor.spec().dtype(), tensor.spec().shape});
  std::fflush(nullptr);
  parent.send_line(one_line(head));
  for (const auto& [name, tensor] : outcome.outputs)
    parent.send(
        {reinterpret_cast<const char*>(tensor.data()), static_cast<std::size_t>(tensor.bytes())});
}

std::optional<Outcome> receive(LineSocket& child, const OnWait& on_wait) {
  const std::optional<std::string> line = child.read_line(on_wait);
  if (!line) return std::nullopt;
  const Json head = Json::parse(*line);
  if (head.contains("refusal")) refuse("{}", head["refusal"].get<std::string>());
  Outcome outcome{head.at("report"), head.at("faults")};
  for (const Json& output : head.at("outputs")) {
    Tensor array({{output.at(1).get<DType>()}, output.at(2)});
    if (!child.read(array.data(), array.bytes())) return std::nullopt;
    outcome.outputs.push_back({output.at(0), std::move(array)});
  }
  return outcome;
}

Outcome run_user_kernel(const KernelInfo& kernel, const RunRequest& request,
                        const OnWait& on_wait) {
  ChildProcess child([&](LineSocket& parent) { run_and_send(kernel, request, parent); });
  if (std::optional<Outcome> outcome = receive(child.socket, on_wait)) return std::move(*outcome);
  Report report{.kernel = kernel.name, .chip = request.options.chip};
  report.diagnostics.emplace_back(Diagnostic::Kind::crash, "the kernel's process " + child.stop());
  Outcome outcome;
  describe(report, outcome);
  return outcome;
}

}  // namespace

Outcome run(const RunRequest& request, const OnWait& on_wait) {
  const KernelInfo kernel = resolve_kernel(request.kernel);
  return (is_kernel_source(request.kernel.value) ? run_user_kernel : run_stock_kernel)(
      kernel, request, on_wait);
}

}  // namespace cubesim::python

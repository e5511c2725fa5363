#include "cubesim/tools/bench/measure.h"

#include <benchmark/benchmark.h>
#include <cblas.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "cubesim/models/device.h"
#include "cubesim/sim/data/packing.h"
#include "cubesim/sim/data/random.h"
#include "cubesim/sim/data/rearrange.h"
#include "cubesim/sim/data/tensor_file.h"
#include "cubesim/sim/support/text.h"
#include "cubesim/sim/trace/trace_writer.h"
#include "cubesim/tools/cli/run_flags.h"
#include "cubesim/tools/runner/run.h"

namespace cubesim::bench {
namespace {

using Clock = std::chrono::steady_clock;
constexpr const char* kCommandOutput = "stdout";

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

template <class Work>
Sample time_when_warm(Work work) {
  work();
  const Clock::time_point start = Clock::now();
  work();
  return {seconds_since(start)};
}

Sample time_add(Index count) {
  const std::vector<float> x(count, 0.5F);
  const std::vector<float> y(count, 0.25F);
  std::vector<float> z(count);
  return time_when_warm([&] {
    for (Index i = 0; i < count; ++i) z[i] = x[i] + y[i];
    benchmark::DoNotOptimize(z.data());
    benchmark::ClobberMemory();
  });
}

Sample time_memcpy(Index floats) {
  const Index bytes = floats * Index{sizeof(float)};
  const Pages from(bytes, Pages::Use::dense);
  const Pages to(bytes, Pages::Use::dense);
  std::memset(from.data(), 1, bytes);
  return time_when_warm([&] {
    std::memcpy(to.data(), from.data(), bytes);
    benchmark::ClobberMemory();
  });
}

Sample time_sgemm(int m, int n, int k) {
  const std::vector<float> a(Index{m} * k, 0.5F);
  const std::vector<float> b(Index{k} * n, 0.25F);
  std::vector<float> c(Index{m} * n);
  openblas_set_num_threads(1);
  return time_when_warm([&] {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a.data(), k, b.data(), n, 0,
                c.data(), n);
  });
}

cli::Arguments words(std::string_view text) {
  const auto parts = split(text, ' ');
  return {parts.begin(), parts.end()};
}

bool runs_stock_kernel(const cli::Arguments& command) {
  return command[0] == "run" && !is_kernel_source(command[1]);
}

Sample run_program(cli::Arguments command) {
  std::vector<char*> argv;
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);

  const Clock::time_point start = Clock::now();
  Sample sample = in_child([&]() -> Sample {
    if (std::freopen(kCommandOutput, "w", stdout) != nullptr) execv(argv[0], argv.data());
    throw std::system_error(errno, std::generic_category(), argv[0]);
  });
  sample.seconds = seconds_since(start);
  return sample;
}

Device::Bindings make_tensors(Device& device, const Plan& plan, const RunOptions& options) {
  Device::Bindings tensors = device.allocate(plan);
  for (const Plan::Operand& operand : plan.operands()) {
    if (operand.role != GmRegion::Role::input || options.timing_only) continue;
    const Global& tensor = tensors[operand.name];
    fill_random(device.write(tensor), options.seed, operand.name);
    if (operand.generate) operand.generate(device.write(tensor));
  }
  return tensors;
}

Sample time_launch(const cli::Arguments& arguments, bool again) {
  const std::unique_ptr<Kernel> kernel = find_kernel(arguments[0]).create();
  RunRequest request;
  cli::apply_flags(arguments, *kernel, request);
  const RunOptions& options = request.options;
  Device device(load_chip(options.chip, request.chip_overrides),
                {.timing_only = options.timing_only, .threads = static_cast<int>(options.threads)});
  const Plan plan = plan_kernel(*kernel, device.chip(), request);
  const Device::Bindings tensors = make_tensors(device, plan, options);
  if (again) device.launch(*kernel, plan, tensors);

  const Clock::time_point start = Clock::now();
  std::optional<TraceWriter> trace;
  if (options.trace.given()) trace.emplace(options.trace, device.chip());
  const Report report =
      device.launch(*kernel, plan, tensors, {.observer = trace ? &*trace : nullptr});
  if (trace) trace->finish(report);
  if (!report.ok()) throw std::runtime_error(message_of(report.diagnostics.front()));
  return {seconds_since(start)};
}

Sample time_conversion(const std::string& file, const std::string& order) {
  const ArrayInfo array = peek_tensor_file(file).value();
  Tensor from({{array.dtype}, array.shape});
  read_tensor_file(file, from);
  const Index size = size_of(array.dtype);
  if (order.starts_with('k')) {
    const Packing packing(from.spec().matrix(),
                          order == "kn4" ? PackFormat::kn4 : PackFormat::k4m4);
    Tensor to(from.spec());
    return time_when_warm([&] { packing.pack(to.data(), from.data(), size); });
  }
  Tensor to({{array.dtype, parse_layout(order)}, array.shape});
  return time_when_warm(
      [&] { relayout(to.data(), to.layout(), from.data(), from.layout(), size); });
}

}  // namespace

Sample measure_baseline(const Baseline& baseline) {
  switch (baseline.kind) {
    case Baseline::Kind::add: return in_child([&] { return time_add(baseline.m); });
    case Baseline::Kind::memcpy: return in_child([&] { return time_memcpy(baseline.m); });
    case Baseline::Kind::command: return measure_command(baseline.command);
    default: return in_child([&] { return time_sgemm(baseline.m, baseline.n, baseline.k); });
  }
}

Sample measure_command(const std::string& command) {
  cli::Arguments arguments = words(command);
  const bool is_run = arguments[0] == "run";
  if (is_run && is_kernel_source(arguments[1]))
    std::ofstream(arguments[1], std::ios::app) << "// An edit.\n";
  const Index trace_bytes =
      arguments[0] == "trace" ? static_cast<Index>(std::filesystem::file_size(arguments[2])) : 0;
  if (is_run) arguments.emplace_back("--json");
  arguments.insert(arguments.begin(), CUBESIM_COMMAND);
  Sample sample = run_program(arguments);
  sample.bytes_read = trace_bytes;
  if (is_run)
    sample.instructions = nlohmann::json::parse(std::ifstream(kCommandOutput)).at("instructions");
  return sample;
}

std::optional<Sample> measure_timing_only(const Case& run) {
  const cli::Arguments command = words(run.command);
  if (!runs_stock_kernel(command) || cli::has_flag(command, "--timing-only")) return std::nullopt;
  return measure_command(run.command + " --timing-only");
}

std::optional<Sample> measure_cpp(const Case& run) {
  const cli::Arguments command = words(run.command);
  if (command[0] == "convert")
    return in_child([&] { return time_conversion(command[1], command.back()); });
  if (!runs_stock_kernel(command)) return std::nullopt;
  // The plain loop finds its output already in memory, so the launch does too.
  const bool again = run.baseline.kind == Baseline::Kind::add;
  return in_child([&] { return time_launch({command.begin() + 1, command.end()}, again); });
}

std::optional<Sample> measure_python(const Case& run) {
  cli::Arguments command = words(run.command);
  const std::string& name = command[0];
  if (!runs_stock_kernel(command) && name != "sweep" && name != "tune" && name != "trace")
    return std::nullopt;
  setenv("PYTHONPATH", CUBESIM_PYTHONPATH, 1);
  command.insert(command.begin(), {CUBESIM_PYTHON, "-B", "call.py"});
  Sample sample = run_program(command);
  std::ifstream(kCommandOutput) >> sample.seconds;
  return sample;
}

}  // namespace cubesim::bench

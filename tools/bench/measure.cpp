#include "cubesim/tools/bench/measure.h"

#include <benchmark/benchmark.h>
#include <cblas.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "cubesim/models/device.h"
#include "cubesim/sim/data/random.h"
#include "cubesim/sim/support/text.h"
#include "cubesim/sim/trace/trace_writer.h"
#include "cubesim/tools/cli/run_flags.h"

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

cli::Arguments words(std::string_view text) {
  const auto parts = split(text, ' ');
  return {parts.begin(), parts.end()};
}

std::string kernel_of(const Case& run) { return words(run.arguments).front(); }

bool compiles_kernel(const Case& run) { return is_kernel_source(kernel_of(run)); }
bool is_tuning(const Case& run) { return run.arguments.starts_with("tune "); }
bool reads_trace(const Case& run) { return run.arguments.starts_with("trace "); }

Sample run_command(std::string_view arguments) {
  cli::Arguments command = words(fmt::format("cubesim {}", arguments));
  std::vector<char*> argv;
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);

  const Clock::time_point start = Clock::now();
  Sample sample = in_child([&]() -> Sample {
    if (std::freopen(kCommandOutput, "w", stdout) != nullptr) execv(CUBESIM_COMMAND, argv.data());
    throw std::system_error(errno, std::generic_category(), CUBESIM_COMMAND);
  });
  sample.seconds = seconds_since(start);
  return sample;
}

void edit_kernel(const std::filesystem::path& source) {
  if (!std::filesystem::exists(source)) run_command("new " + source.stem().string());
  std::ofstream(source, std::ios::app) << "// An edit.\n";
}

Sample measure_trace_command(const Case& run) {
  const std::size_t split_at = run.arguments.find(kOfRun);
  const std::string_view command = run.arguments.substr(0, split_at);
  const std::string file = words(command).at(2);
  if (!std::filesystem::exists(file)) {
    run_command(fmt::format("run {} --timing-only --trace {}",
                            run.arguments.substr(split_at + kOfRun.size()), file));
  }
  Sample sample = run_command(command);
  sample.bytes_read = static_cast<Index>(std::filesystem::file_size(file));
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

}  // namespace

bool needs_command(const Case& run) {
  return compiles_kernel(run) || is_tuning(run) || reads_trace(run);
}

Sample measure_baseline(Baseline baseline) {
  if (baseline.is_add()) return in_child([&] { return time_add(baseline.m); });
  return in_child([m = baseline.m, n = baseline.n, k = baseline.k] {
    const std::vector<float> a(Index{m} * k, 0.5F);
    const std::vector<float> b(Index{k} * n, 0.25F);
    std::vector<float> c(Index{m} * n);
    const auto multiply = [&] {
      cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a.data(), k, b.data(), n,
                  0, c.data(), n);
    };
    openblas_set_num_threads(1);
    return time_when_warm(multiply);
  });
}

Sample measure_process(const Case& run) {
  if (is_tuning(run)) return run_command(run.arguments);
  if (reads_trace(run)) return measure_trace_command(run);
  if (compiles_kernel(run)) edit_kernel(kernel_of(run));
  Sample sample = run_command(fmt::format("run {} --json", run.arguments));
  sample.instructions = nlohmann::json::parse(std::ifstream(kCommandOutput)).at("instructions");
  return sample;
}

Sample measure_device(const Case& run) {
  return in_child([&] {
    const std::unique_ptr<Kernel> kernel = find_kernel(kernel_of(run)).create();
    RunRequest request;
    cli::apply_flags(words(run.arguments), *kernel, request);
    for (const Setting& param : request.params) kernel->set(param);
    const RunOptions& options = request.options;
    Device device(load_chip(options.chip), {.timing_only = options.timing_only,
                                            .threads = static_cast<int>(options.threads)});
    const Plan plan = kernel->make_plan(device.chip(), {});
    const Device::Bindings tensors = make_tensors(device, plan, options);
    // The plain loop finds its output already in memory, so the launch does too.
    if (run.baseline.is_add()) device.launch(*kernel, plan, tensors);

    const Clock::time_point start = Clock::now();
    std::optional<TraceWriter> trace;
    if (options.trace.given()) trace.emplace(options.trace, device.chip());
    const Report report = device.launch(*kernel, plan, tensors,
                                        {.warm_l2 = *options.l2 == RunOptions::L2::warm,
                                         .checks = !options.no_checks,
                                         .observer = trace ? &*trace : nullptr});
    if (trace) trace->finish(report);
    if (!report.ok()) throw std::runtime_error(message_of(report.diagnostics.front()));
    return Sample{seconds_since(start), report.instructions};
  });
}

}  // namespace cubesim::bench

// Times the cases of cases.h, each in turns with its baseline, so that both meet the same host.
//
//   build/cubesim_bench [--benchmark_filter=REGEX] [--benchmark_out=FILE.json]
//
// `ratio` is the case's best time over the baseline's. `Time` is the case's mean.

#include <benchmark/benchmark.h>
#include <cblas.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <limits>

#include "cubesim/sim/support/simd.h"
#include "cubesim/tools/bench/measure.h"

namespace cubesim::bench {
namespace {

namespace fs = std::filesystem;
using Measure = Sample (*)(const Case&);

constexpr int kRepetitions = 5;
bool any_failed = false;

// The working folder and the kernel cache, for as long as it lives.
class Scratch {
 public:
  Scratch() {
    if (mkdtemp(folder_.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), folder_);
    fs::current_path(folder_);
    setenv("CUBESIM_CACHE", folder_.c_str(), 1);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::current_path(previous_, ignored);
    fs::remove_all(folder_, ignored);
  }

 private:
  fs::path previous_ = fs::current_path();
  std::string folder_ = fs::temp_directory_path() / "cubesim-bench-XXXXXX";
};

void compare(benchmark::State& state, const Case& run, Measure measure) try {
  const Scratch scratch;
  Sample best{.seconds = std::numeric_limits<double>::infinity()};
  double best_baseline = best.seconds;
  while (state.KeepRunning()) {
    best_baseline = std::min(best_baseline, measure_baseline(run.baseline).seconds);
    const Sample sample = measure(run);
    state.SetIterationTime(sample.seconds);
    best = {std::min(best.seconds, sample.seconds), sample.instructions,
            std::max(best.peak_bytes, sample.peak_bytes), sample.bytes_read};
  }
  state.counters["ratio"] = best.seconds / best_baseline;
  state.counters["best_ms"] = best.seconds * 1e3;
  state.counters["baseline_ms"] = best_baseline * 1e3;
  state.counters["peak_MiB"] = static_cast<double>(best.peak_bytes) / (1 << 20);
  state.counters["instr_per_s"] = static_cast<double>(best.instructions) / best.seconds;
  state.counters["read_MB_per_s"] = static_cast<double>(best.bytes_read) / best.seconds * 1e-6;
  const Baseline& size = run.baseline;
  state.SetLabel(size.is_add() ? fmt::format("add {}", size.m)
                               : fmt::format("sgemm {}x{}x{}", size.m, size.n, size.k));
} catch (const std::exception& error) {
  any_failed = true;
  state.SkipWithError(error.what());
}

void add(const Case& run, std::string_view route, Measure measure) {
  benchmark::RegisterBenchmark(fmt::format("{}/{}", run.name, route).c_str(), compare, run, measure)
      ->Iterations(kRepetitions)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

}  // namespace
}  // namespace cubesim::bench

int main(int argc, char** argv) {
  using namespace cubesim::bench;
  std::string as_a_table = "--benchmark_counters_tabular=true";
  std::vector<char*> arguments(argv, argv + argc);
  arguments.insert(arguments.begin() + 1, as_a_table.data());
  int count = argc + 1;
  benchmark::Initialize(&count, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) return EXIT_FAILURE;

  // On a processor newer than itself OpenBLAS falls back to slow code, which flatters each ratio.
  // OPENBLAS_CORETYPE then names the right one.
  benchmark::AddCustomContext("openblas_core", openblas_get_corename());
  benchmark::AddCustomContext("cubesim_simd", std::string(name(cubesim::simd_target)));
  for (const Case& run : kCases) {
    add(run, "process", measure_process);
    if (!needs_command(run)) add(run, "device", measure_device);
  }
  const bool any_ran = benchmark::RunSpecifiedBenchmarks() > 0;
  return any_ran && !any_failed ? EXIT_SUCCESS : EXIT_FAILURE;
}

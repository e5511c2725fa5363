// Times the cases of cases.cpp by each route, in turns with their baselines, so that all meet the
// same host. docs/performance.md explains the columns.
//
//   build/cubesim_bench [--benchmark_filter=REGEX] [--benchmark_out=FILE.json]

#include <benchmark/benchmark.h>
#include <cblas.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "cubesim/sim/support/simd.h"
#include "cubesim/tools/bench/measure.h"

namespace cubesim::bench {
namespace {

namespace fs = std::filesystem;

constexpr int kRepetitions = 5;
bool any_failed = false;

// The working folder and the kernel cache, for as long as it lives.
class Scratch {
 public:
  Scratch() {
    if (mkdtemp(folder_.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), folder_);
    fs::copy(CUBESIM_BENCH_FILES, folder_);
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

// The least time and the most memory of some runs. It is all 0 if there were none.
struct Best : Sample {
  void add(const std::optional<Sample>& run) {
    if (!run) return;
    static_cast<Sample&>(*this) = {seconds > 0 ? std::min(seconds, run->seconds) : run->seconds,
                                   run->instructions, std::max(peak_bytes, run->peak_bytes),
                                   run->bytes_read};
  }
  double mebibytes() const { return static_cast<double>(peak_bytes) / (1 << 20); }
};

void compare(benchmark::State& state, const Case& run) try {
  const Scratch scratch;
  for (const std::string& step : run.setup) measure_command(step);
  Best baseline, command, timing_only, cpp, python;
  while (state.KeepRunning()) {
    baseline.add(measure_baseline(run.baseline));
    const Sample sample = measure_command(run.command);
    state.SetIterationTime(sample.seconds);
    command.add(sample);
    if (run.baseline.kind == Baseline::Kind::command) continue;
    timing_only.add(measure_timing_only(run));
    cpp.add(measure_cpp(run));
    python.add(measure_python(run));
  }
  state.counters = {
      {"baseline_ms", baseline.seconds * 1e3},
      {"command", command.seconds / baseline.seconds},
      {"cpp", cpp.seconds / baseline.seconds},
      {"python", python.seconds / baseline.seconds},
      {"timing_only", timing_only.seconds / baseline.seconds},
      {"peak_MiB", command.mebibytes()},
      {"instr_per_s", static_cast<double>(command.instructions) / command.seconds},
      {"read_B_per_s", static_cast<double>(command.bytes_read) / command.seconds},
  };
} catch (const std::exception& error) {
  any_failed = true;
  state.SkipWithError(error.what());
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
  for (const Case& run : all_cases()) {
    benchmark::RegisterBenchmark(run.name.c_str(), compare, run)
        ->Iterations(kRepetitions)
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }
  const bool any_ran = benchmark::RunSpecifiedBenchmarks() > 0;
  return any_ran && !any_failed ? EXIT_SUCCESS : EXIT_FAILURE;
}

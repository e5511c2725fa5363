#include "cubesim/tools/bench/cases.h"

#include "cubesim/sim/api/kernel.h"

namespace cubesim::bench {
namespace {

using Kind = Baseline::Kind;
using Cases = std::vector<Case>;
using std::string;

Baseline sgemm(int m, int n, int k) { return {Kind::sgemm, m, n, k}; }
Baseline sgemm(int size) { return sgemm(size, size, size); }
Baseline against(string command) { return {.kind = Kind::command, .command = std::move(command)}; }
string with_data(const string& run) { return "run " + run + " --no-verify --threads 1"; }
string timed(const string& run) { return "run " + run + " --timing-only"; }
string matmul(int m, int n, int k) { return fmt::format("matmul --m {} --n {} --k {}", m, n, k); }
string matmul(int size) { return matmul(size, size, size); }
string traced(const string& run, const string& file) { return timed(run) + " --trace " + file; }

// Against an sgemm of the same useful FLOPs.
Cases products() {
  const string cube = matmul(2048);
  const string odd = matmul(2001, 1777, 2345);
  const string sparse = " --m 4096 --n 4096 --k 4096 --density 0.125";
  const string attention = "attention --heads 8 --seq-q 2048 --seq-kv 2048 --head-dim 128";
  Cases cases{
      {"fp16", with_data(cube), sgemm(2048)},
      {"fp16_two_threads", "run " + cube + " --no-verify --threads 2", sgemm(2048)},
      {"fp16_950", with_data(cube + " --chip 950"), sgemm(2048)},
      {"fp16_ragged", with_data(odd), sgemm(2001, 1777, 2345)},
      {"matmul_gelu", with_data("matmul_gelu --m 2048 --n 2048 --k 2048"), sgemm(2048)},
      {"matmul_all_reduce", with_data("matmul_all_reduce --ranks 8"), sgemm(2048)},
      {"attention", with_data(attention), sgemm(2048)},
      {"conv2d",
       with_data("conv2d --batch 8 --in-channels 128 --out-channels 256 --height 64 --width 64 "
                 "--padding 1"),
       sgemm(32768, 256, 1152)},
      {"sparse_matmul", with_data("sparse_matmul" + sparse), sgemm(2048)},
      {"sampled_matmul", with_data("sampled_matmul" + sparse), sgemm(2048)},
  };
  for (const string dtype : {"bf16", "fp32", "int8"}) {
    cases.push_back({dtype, with_data(fmt::format("{} --A {}:row", cube, dtype)), sgemm(2048)});
    cases.push_back({dtype + "_ragged_column",
                     with_data(fmt::format("{0} --A {1}:column --B {1}:column", odd, dtype)),
                     sgemm(2001, 1777, 2345)});
  }
  for (const string layout :
       {"column", "zN", "nZ", "zZ", "nN", "padding_row_major", "padding_column_major"}) {
    cases.push_back({"fp16_" + layout,
                     with_data(fmt::format("{0} --A fp16:{1} --B fp16:{1}", cube, layout)),
                     sgemm(2048)});
  }
  return cases;
}

// Of 16M elements, against a plain loop that adds as many floats.
Cases vector_kernels() {
  const Baseline add{Kind::add, 1 << 24};
  Cases cases{
      {"elementwise", with_data("elementwise --op add --dtype fp32 --n 16777216"), add},
      {"sparse_softmax", with_data("sparse_softmax --rows 8192 --cols 8192"), add},
  };
  for (const string kernel :
       {"copy", "layernorm", "pack", "reduce", "softmax", "stream", "to_fractals", "transpose"})
    cases.push_back({kernel, with_data(kernel + " --rows 4096 --cols 4096"), add});
  for (const string kernel : {"all_gather", "all_reduce", "all_to_all", "reduce_scatter"})
    cases.push_back({kernel, with_data(kernel + " --ranks 4 --rows 1024 --cols 4096"), add});
  return cases;
}

Cases conversions() {
  Cases cases;
  for (const string order : {"k4m4", "kn4", "zN", "nZ", "column"}) {
    cases.push_back({"convert_" + order,
                     "convert x.npy y.bin --to " + order,
                     {Kind::memcpy, 1 << 23},
                     {"run copy --rows 4096 --cols 4096 --out y=x.npy"}});
  }
  return cases;
}

// What sgemm has no match for, against one fixed size.
Cases others() {
  const Baseline y = sgemm(1024);
  const string large = matmul(6144);
  const std::vector<string> trace{traced(large, "t.json")};
  return {
      {"timing_6144", timed(large), y},
      {"timing_6144_trace", traced(large, "t.json"), y},
      {"timing_16384", timed(matmul(16384)), y},
      {"small_tiles",
       timed(matmul(512) +
             " --l1-m 16 --l1-n 16 --l1-k 16 --l0-m 16 --l0-n 16 --l0-k 16 --cores 1"),
       y},
      {"skinny", with_data(matmul(1, 4096, 4096)), y},
      {"tiny_64", "run " + matmul(64), y},
      {"list", "list", y},
      {"edit_to_result", "run edited.cpp", y, {"new edited"}},
      {"trace_summary", "trace summary t.json", y, trace},
      {"trace_stalls", "trace stalls t.json", y, trace},
      {"trace_critical_path", "trace critical-path t.json --json", y, trace},
      {"trace_diff", "trace diff t.json t.json", y, trace},
      {"trace_view", "trace view t.json --output t.html", y, trace},
      {"sweep_1000", "sweep points_1000.yaml --jobs 2 --output /dev/null", y},
      {"tune_basic", "tune matmul --space basic --jobs 2", y},
      {"tune_4096", "tune " + matmul(4096) + " --jobs 2", y},
  };
}

// Against a tenth of the work, or against one chip.
Cases scaling() {
  const std::vector<string> traces{traced(matmul(3072, 4096, 1024), "1.json"),
                                   traced(matmul(3072, 4096, 10240), "10.json")};
  const auto cores = [](int count) {
    return timed(fmt::format("{} --chip.cube_cores {}", matmul(256 * count, 4096, 4096), count));
  };
  const auto sweep = [](int points) {
    return fmt::format("sweep points_{}.yaml --jobs 2 --output /dev/null", points);
  };
  Cases cases{
      {"10x_instructions", timed(matmul(4096, 4096, 40960)), against(timed(matmul(4096)))},
      {"10x_cores", cores(120), against(cores(12))},
      {"10x_points", sweep(1000), against(sweep(100))},
  };
  for (const string command : {"summary {0}", "stalls {0}", "critical-path {0}", "diff {0} {0}",
                               "view {0} --output t.html"}) {
    const auto of = [&](const char* file) {
      return "trace " + fmt::format(fmt::runtime(command), file);
    };
    cases.push_back({"10x_" + command.substr(0, command.find(' ')), of("10.json"),
                     against(of("1.json")), traces});
  }
  for (const string run :
       {"matmul_all_reduce --m 4096 --n 4096 --k 2048", "all_reduce --rows 8192 --cols 4096"}) {
    cases.push_back({"8_chips_" + run.substr(0, run.find(' ')), timed(run + " --ranks 8"),
                     against(timed(run + " --ranks 1"))});
  }
  return cases;
}

// Each stock kernel as it comes, verification included.
Cases defaults() {
  Cases cases;
  for (const KernelInfo& kernel : registered_kernels())
    cases.push_back({"default_" + kernel.name, "run " + kernel.name + " --chip 950", sgemm(1024)});
  return cases;
}

}  // namespace

std::vector<Case> all_cases() {
  Cases all;
  for (const auto group : {products, vector_kernels, conversions, others, scaling, defaults})
    std::ranges::move(group(), std::back_inserter(all));
  return all;
}

}  // namespace cubesim::bench

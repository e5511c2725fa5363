#pragma once

#include <array>
#include <string_view>

namespace cubesim::bench {

/// An OpenBLAS sgemm of this size; or, with m alone, a plain loop that adds m floats.
struct Baseline {
  bool is_add() const { return k == 0; }
  int m, n = 0, k = 0;
};

struct Case {
  std::string_view name;
  /// What follows `cubesim run`, the kernel first. NAME.cpp is made by `cubesim new NAME`, and is
  /// edited before each run. With `tune` or `trace` first, it is what follows `cubesim`; a trace
  /// is made beforehand, by the run that follows kOfRun.
  std::string_view arguments;
  Baseline baseline;
};

inline constexpr std::string_view kOfRun = " of ";
inline constexpr Baseline k1024{1024, 1024, 1024};
inline constexpr Baseline k2048{2048, 2048, 2048};

inline constexpr auto kCases = std::to_array<Case>({
    // Full numerics, against an sgemm of the same FLOPs.
    {"fp16_2048", "matmul --m 2048 --n 2048 --k 2048 --no-verify --threads 1", k2048},
    {"fp16_2048_two_threads", "matmul --m 2048 --n 2048 --k 2048 --no-verify --threads 2", k2048},
    {"bf16_2048", "matmul --m 2048 --n 2048 --k 2048 --A bf16:row --no-verify --threads 1", k2048},
    {"fp32_2048", "matmul --m 2048 --n 2048 --k 2048 --A fp32:row --no-verify --threads 1", k2048},
    {"int8_2048", "matmul --m 2048 --n 2048 --k 2048 --A int8:row --no-verify --threads 1", k2048},
    {"ragged", "matmul --m 2001 --n 1777 --k 2345 --no-verify --threads 1", {2001, 1777, 2345}},
    {"column_fractal_2048",
     "matmul --m 2048 --n 2048 --k 2048 --A fp16:column --B fp16:zN --C fp16:zN --no-verify "
     "--threads 1",
     k2048},

    {"attention",
     "attention --heads 8 --seq-q 2048 --seq-kv 2048 --head-dim 128 --no-verify --threads 1",
     k2048},
    {"attention_950",
     "attention --chip 950 --heads 8 --seq-q 2048 --seq-kv 2048 --head-dim 128 --no-verify "
     "--threads 1",
     k2048},
    {"matmul_gelu_2048", "matmul_gelu --m 2048 --n 2048 --k 2048 --no-verify --threads 1", k2048},
    {"conv2d",
     "conv2d --batch 8 --in-channels 128 --out-channels 256 --height 64 --width 64 --padding 1 "
     "--no-verify --threads 1",
     {32768, 256, 1152}},
    {"sparse_matmul_4096",
     "sparse_matmul --m 4096 --n 4096 --k 4096 --density 0.125 --no-verify --threads 1", k2048},
    {"sampled_matmul_4096",
     "sampled_matmul --m 4096 --n 4096 --k 4096 --density 0.125 --no-verify --threads 1", k2048},

    // Against a plain loop over as many floats.
    {"add_16M",
     "elementwise --op add --dtype fp32 --n 16777216 --no-verify --threads 1",
     {1 << 24}},
    {"softmax_16M", "softmax --rows 4096 --cols 4096 --no-verify --threads 1", {1 << 24}},
    {"layernorm_16M", "layernorm --rows 4096 --cols 4096 --no-verify --threads 1", {1 << 24}},
    {"transpose_16M", "transpose --rows 4096 --cols 4096 --no-verify --threads 1", {1 << 24}},

    // Work that sgemm has no match for, against one fixed size.
    {"timing_6144", "matmul --m 6144 --n 6144 --k 6144 --timing-only", k1024},
    {"timing_6144_no_checks", "matmul --m 6144 --n 6144 --k 6144 --timing-only --no-checks", k1024},
    {"timing_6144_trace", "matmul --m 6144 --n 6144 --k 6144 --timing-only --trace t.json", k1024},
    {"summary_6144", "trace summary t.json of matmul --m 6144 --n 6144 --k 6144", k1024},
    {"summary_attention_gz",
     "trace summary t.json.gz of attention --heads 32 --seq-q 2048 --seq-kv 2048", k1024},
    {"critical_path_6144", "trace critical-path t.json --json of matmul --m 6144 --n 6144 --k 6144",
     k1024},
    {"matmul_all_reduce_1_chip",
     "matmul_all_reduce --ranks 1 --m 4096 --n 4096 --k 2048 --timing-only", k1024},
    {"matmul_all_reduce_8_chips",
     "matmul_all_reduce --ranks 8 --m 4096 --n 4096 --k 2048 --timing-only", k1024},
    {"all_reduce_1_chip", "all_reduce --ranks 1 --rows 8192 --cols 4096 --timing-only", k1024},
    {"all_reduce_8_chips", "all_reduce --ranks 8 --rows 8192 --cols 4096 --timing-only", k1024},
    {"small_tiles_512",
     "matmul --m 512 --n 512 --k 512 --l1-m 16 --l1-n 16 --l1-k 16 --l0-m 16 --l0-n 16 --l0-k 16 "
     "--cores 1 --timing-only",
     k1024},
    {"skinny", "matmul --m 1 --n 4096 --k 4096 --no-verify --threads 1", k1024},
    {"tiny_64", "matmul --m 64 --n 64 --k 64", k1024},
    {"edit_to_result", "edited.cpp", k1024},
    {"tune_basic", "tune --space basic --m 256 --n 512 --k 1024 --jobs 2", k1024},
    {"tune_4096", "tune matmul --m 4096 --n 4096 --k 4096 --jobs 2", k1024},
});

}  // namespace cubesim::bench

#pragma once

#include "cubesim/kernels/collective/rank_reducer.h"

namespace cubesim::matmul {

/// A matmul whose parameters have all been chosen and checked.
struct Job {
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Index batch = 1;
  bool shares_b = false;  // one B serves the whole batch
  Global a{}, b{}, c{};
  std::optional<Global> bias{};
  std::optional<Global> scales{};  // a quant word for each column
  std::optional<QuantWord> scale{};
  bool relu = false;
  bool hf32 = false;
  std::optional<ChannelPlan> to_vectors{};  // takes the sums there, and not to C
  // With it the vector cores add up the ranks; without it they apply the GELU.
  std::optional<RankReducer::Room> reduction{};

  CubeTile tile;
  CubeStages stages;
  TileOrder order;
  Index split_k = 1;
  bool unit_flag = false;
  bool preload = false;
  bool shuffle_k = false;
  bool balanced_tail = false;  // the last two L1 tiles along m, n and k share what is left
};

/// One core's part of it.
void run(const Job& job, Core& core);
/// A vector core's part, and the UB that it takes with this many stages of sums.
void run_gelu(const Job& job, Core& core, ToVectors& channel);
Index gelu_ub_bytes(const Job& job, DType output, Index stages);
/// The same for matmul_all_reduce.
void plan_all_reduce(Job& job, Plan& plan, Index cores);
void run_all_reduce(const Job& job, Core& core, ToVectors& channel);

void verify(const Job& job, const Chip& chip, Verifier& verifier);

}  // namespace cubesim::matmul

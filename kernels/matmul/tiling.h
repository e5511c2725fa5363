#pragma once

#include "cubesim/sim/api/kernel.h"

namespace cubesim::matmul {

/// The tile parameters of a kernel that multiplies matrices.
struct TileParams {
  explicit TileParams(Parameters& kernel);

  struct Problem {
    CubeProblem operands;
    Index m, n, k;
    Index tasks_per_tile;  // matrices in the batch, times slices of k
    Index cores;
  };
  /// Chooses what the user did not give: the largest tiles that fit beside those that were given,
  /// double-buffered if they can be, and small enough to keep the cores busy.
  void choose(const Problem& problem, const Chip& chip);

  CubeTile tile() const { return {{l0_m, l1_m}, {l0_k, l1_k, l1_kb}, {l0_n, l1_n}}; }
  CubeStages stages() const { return {l1_stages, l0_stages, l0c_stages}; }

  Param<Index> l1_m, l1_n, l1_k, l1_kb, l0_m, l0_n, l0_k, l1_stages, l0_stages, l0c_stages;
};

}  // namespace cubesim::matmul

#pragma once

#include "cubesim/kernels/conv/job.h"

namespace cubesim::conv {

/// The parameters that cut a convolution into tiles.
struct TileParams {
  explicit TileParams(Parameters& kernel);

  /// Gives the job its tile, stages and wrap: as given, or else as look fastest of those that fit.
  /// Refuses a tile that breaks a rule.
  void settle(Job& job, const Chip& chip, Index cores);
  void offer(Plan& plan, const Job& job) const;

  Param<Index> l1_h, l1_w, l1_n, l1_cin, l1_cin_w;
  Param<Index> l0_h, l0_w, l0_n, l0_k;
  Param<bool> wrap;
  Param<Index> l1_stages, l0_stages, l0c_stages;
};

}  // namespace cubesim::conv

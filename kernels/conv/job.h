#pragma once

#include "cubesim/sim/api/kernel.h"
#include "cubesim/sim/data/conv_tile.h"

namespace cubesim::conv {

/// A convolution whose parameters have all been chosen and checked.
struct Job {
  struct Tensors {
    Global x{}, w{}, y{};
    std::optional<Global> bias{};
  };
  ConvProblem problem;
  Index batch = 1;
  bool relu = false;
  Tensors logical{};
  Tensors packed{};  // what the cores work on

  // The cores see `bundles` separate convolutions, each of one group or of several small ones, with
  // these channels, padding included.
  Index bundles = 1;
  Index in_channels = 0;
  Index out_channels = 0;

  ConvTile tile{};
  CubeStages stages{};
  TileOrder order;
  bool unit_flag = false;

  /// The mmads' whole k.
  Index depth() const { return in_channels * problem.taps(); }
  // One stage of each operand in L1.
  Capacity window_room() const {
    return Capacity::line(tile.l1.h_in * tile.l1.w_in * tile.l1.cin_fmap);
  }
  Capacity weights_room() const { return {tile.l1.cin_weight * problem.taps(), tile.l1.n}; }
  Capacity bias_room() const { return Capacity::line(tile.l0.n); }
};

/// One core's part of it.
void run(const Job& job, Core& core);

void verify(const Job& job, const Chip& chip, Verifier& verifier);

}  // namespace cubesim::conv

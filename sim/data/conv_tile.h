#pragma once

#include <string>

#include "cubesim/sim/data/cube_tile.h"

namespace cubesim {

/// A convolution along one axis of its images.
struct ConvAxis {
  Index input = 1;
  Index filter = 1;
  Index stride = 1;
  Index dilation = 1;
  Index padding = 0;  // on each side

  /// The pixels, padding included, from the first to the last that `count` neighbouring outputs
  /// see.
  Index reach(Index count) const { return (count - 1) * stride + (filter - 1) * dilation + 1; }
  /// The same, but no more than the image has.
  Index window(Index count) const { return std::min(reach(count), input); }
  /// Needs a filter that fits the padded image.
  Index outputs() const { return (input + 2 * padding - reach(1)) / stride + 1; }
};

/// What a conv tile is asked to compute.
struct ConvProblem {
  DType dtype = DType::fp16;
  Index in_channels = 1;
  Index out_channels = 1;
  Index groups = 1;
  ConvAxis down{};
  ConvAxis across{};
  bool bias = false;
  /// Tiles run on from the end of one output row into the next, as if the image were one long row.
  bool wrap = false;

  Index taps() const { return down.filter * across.filter; }
  Shape output() const { return {down.outputs(), across.outputs()}; }
  /// The output as tiles cut it.
  Shape tiled_output() const { return wrap ? Shape{1, output().rows * output().cols} : output(); }
};

/// The tiling of a convolution.
struct ConvTile {
  struct L1Tile {
    Index h_in = 0;
    Index h_out = 0;
    Index w_in = 0;
    Index w_out = 0;
    Index cin_fmap = 0;
    Index cin_weight = 0;
    Index n = 0;  // output channels
    Index batch = 0;
    bool operator==(const L1Tile&) const = default;
  };
  /// One mmad of (h * w) x k by k x n.
  struct L0Tile {
    Index h = 0;
    Index w = 0;
    Index k = 0;
    Index n = 0;
    bool operator==(const L0Tile&) const = default;
  };

  bool valid() const;
  bool operator==(const ConvTile&) const = default;

  /// The most rows and columns of the output that one L1 tile touches, and the input that they see.
  Shape touched(const ConvProblem& problem) const;
  Shape window(const ConvProblem& problem) const;
  CubeBytes bytes(const ConvProblem& problem, CubeStages stages = {}) const;
  /// Refuses a tile that breaks a rule or does not fit, naming the rule and the values.
  void check(const ConvProblem& problem, const CubeBytes& capacity, CubeStages stages = {}) const;

  L1Tile l1{};
  L0Tile l0{};
  bool has_l0 = false;
};

std::string to_string(const ConvTile& tile);

}  // namespace cubesim

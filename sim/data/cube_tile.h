#pragma once

#include <array>
#include <string>

#include "cubesim/sim/data/layout.h"

namespace cubesim {

/// A cube tile's extents are stored rounded up to this.
constexpr Index cube_granule(DType dtype) { return std::max(kFractalRows, c0(dtype)); }

/// What a cube tile is asked to compute.
struct CubeProblem {
  Format a;
  Format b;
  Format c;
  bool bias = false;
  bool scale = false;
  bool per_column_scale = false;
  bool relu = false;
};

/// Bytes in each buffer of a cube core.
struct CubeBytes {
  Index l1 = 0;
  Index l0a = 0;
  Index l0b = 0;
  Index l0c = 0;
  Index bias = 0;
  Index quant = 0;
};

/// Copies of each tile.
struct CubeStages {
  Index l1 = 1;
  Index l0 = 1;
  Index l0c = 1;
};

/// The tiling of C (m x n) = A (m x k) * B (k x n).
struct CubeTile {
  CubeTile() = default;
  /// A k[2] of 0 stands for k[1].
  CubeTile(std::array<Index, 2> m, std::array<Index, 3> k, std::array<Index, 2> n,
           bool split_k = false);

  bool valid() const;
  CubeBytes bytes(const CubeProblem& problem, CubeStages stages = {}) const;
  /// Refuses a tile that breaks a rule or does not fit, naming the rule and the values.
  void check(const CubeProblem& problem, const CubeBytes& capacity, CubeStages stages = {}) const;

  std::array<Index, 2> m{};  // in L0, in L1
  std::array<Index, 3> k{};  // in L0, A's in L1, B's in L1
  std::array<Index, 2> n{};  // in L0, in L1
  bool split_k = false;
};

std::string to_string(const CubeTile& tile);

}  // namespace cubesim

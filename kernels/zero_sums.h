#pragma once

#include "cubesim/sim/api/kernel.h"

namespace cubesim {

/// Fills a tile of L0C with zeros, as a product of `dtype`, and readies it for the fixpipe.
inline void multiply_zeros(TileView<L0C>& sums, DType dtype) {
  Core& core = *sums.core;
  const Shape shape = sums.capacity.shape;
  const Index depth = cube_granule(dtype);
  Tile<L1> a_l1(core, "zero_a_l1", dtype, {shape.rows, depth});
  Tile<L1> b_l1(core, "zero_b_l1", dtype, {depth, shape.cols});
  Tile<L0A> a(core, "zero_a", dtype, {shape.rows, depth});
  Tile<L0B> b(core, "zero_b", dtype, {depth, shape.cols});
  fill(a_l1, 0);
  fill(b_l1, 0);
  core.sync({Pipe::MTE2, Pipe::MTE1});
  load(a, a_l1);
  load(b, b_l1);
  core.sync({Pipe::MTE1, Pipe::M});
  mmad(sums, a, b);
  core.sync({Pipe::M, Pipe::FIX});
}

}  // namespace cubesim

#pragma once

#include "cubesim/sim/api/kernel.h"
#include "cubesim/sim/data/block_matrix.h"

namespace cubesim::sparse {

struct TriangleParam final : Choice<Triangle> {
  explicit TriangleParam(Parameters& kernel)
      : Choice(kernel, "triangle", Triangle::none, {"none", "zero_upper", "zero_lower"},
               "zero the elements above or below the diagonal of the whole matrix") {}
};

/// Sets the elements that `triangle` zeroes, in a tile that starts at (`row`, `col`) of the matrix.
void fill_triangle(TileView<UB> tile, Triangle triangle, Index row, Index col, double value,
                   Where where = {});

}  // namespace cubesim::sparse

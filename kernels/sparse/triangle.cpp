#include "cubesim/kernels/sparse/triangle.h"

#include "cubesim/sim/api/vector_issuer.h"

namespace cubesim::sparse {
namespace {

// Sets the elements whose column is less than their row + `diagonal`.
void fill_below_diagonal(const TileView<UB>& tile, Index diagonal, double value, Where where) {
  const vec::Issuer issuer(*tile.core, where);
  const Index height = tile.shape.rows;
  for (const Span cols : Cuts(tile.shape.cols, lanes_of(tile.dtype))) {
    const Index first_crossed = std::clamp<Index>(cols.begin + 1 - diagonal, 0, height);
    const Index first_below = std::clamp<Index>(cols.end() - diagonal, 0, height);
    vec::fill(tile.view({first_below, height - first_below}, cols, where), value, where);
    if (first_crossed == first_below) continue;
    const TileView<UB> part = tile.view({first_crossed, first_below - first_crossed}, cols, where);
    issuer.will_touch({}, vec::bytes_of(part));
    for (Index row = 0; row < part.shape.rows; ++row) {
      issuer.use_mask(Mask::lanes(0, first_crossed + row + diagonal - cols.begin));
      issuer.core.vector({.op = VOp::dup,
                          .dtype = tile.dtype,
                          .dst = {part.address + row * part.pitch * kBlockBytes},
                          .scalar = value},
                         where);
    }
  }
  issuer.finish();
}

}  // namespace

void fill_triangle(TileView<UB> tile, Triangle triangle, Index row, Index col, double value,
                   Where where) {
  if (triangle == Triangle::zero_upper) vec::fill_above_diagonal(tile, row - col, value, where);
  if (triangle == Triangle::zero_lower) fill_below_diagonal(tile, row - col, value, where);
}

}  // namespace cubesim::sparse

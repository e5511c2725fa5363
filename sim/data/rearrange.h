#pragma once

// Reorders matrices that may be far larger than the host's caches.

#include <cstddef>

#include "cubesim/sim/data/layout.h"

namespace cubesim {

/// Sets dst[j][i] = src[i][j] for cells of any size. `cells` is the source's shape, and pitches are
/// in bytes.
void transpose_cells(std::byte* dst, Index dst_pitch, const std::byte* src, Index src_pitch,
                     Shape cells, Index cell_bytes);

/// Copies a matrix from one layout to another. It leaves the destination's padding as it is.
void relayout(std::byte* dst, const Layout& to, const std::byte* src, const Layout& from,
              Index element_bytes);

}  // namespace cubesim

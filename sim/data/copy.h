#pragma once

#include <cstddef>

#include "cubesim/sim/data/shape.h"

namespace cubesim {

/// Copies `rows` runs of `bytes`. Pitches are in bytes.
void copy_rows(std::byte* dst, Index dst_pitch, const std::byte* src, Index src_pitch, Index rows,
               Index bytes);

/// The same, for a destination that will not be read soon: it is written past the host's caches.
void stream_rows(std::byte* dst, Index dst_pitch, const std::byte* src, Index src_pitch, Index rows,
                 Index bytes);

/// Sets dst[j][i] = src[i][j], where `shape` is the source's. Pitches are in bytes.
void transpose(std::byte* dst, Index dst_pitch, const std::byte* src, Index src_pitch, Shape shape,
               Index element_bytes);

/// Copies a matrix between any two pairs of byte strides, as fast as they allow.
void copy_strided(std::byte* dst, Shape dst_strides, const std::byte* src, Shape src_strides,
                  Shape shape, Index element_bytes);

}  // namespace cubesim

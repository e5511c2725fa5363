#include "cubesim/sim/data/copy.h"

#include <array>
#include <cstring>

#include "cubesim/sim/data/dtype.h"
#include "cubesim/sim/support/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cubesim/sim/data/copy.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cubesim::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// For the lengths that kernels use,
// the C library's memcpy turns to string instructions, which are slower on some processors.
HWY_INLINE void copy_run(std::byte* dst, const std::byte* src, Index bytes) {
  if (HWY_TARGET == HWY_SCALAR || bytes < kBlockBytes) {
    std::memcpy(dst, src, bytes);
    return;
  }
  constexpr hn::CappedTag<std::uint8_t, kBlockBytes> kBlock;
  const auto move_at = [&](Index at) HWY_ATTR {
    hn::StoreU(hn::LoadU(kBlock, reinterpret_cast<const std::uint8_t*>(src + at)), kBlock,
               reinterpret_cast<std::uint8_t*>(dst + at));
  };
  constexpr auto kStep = static_cast<Index>(hn::MaxLanes(kBlock));
#pragma GCC unroll 4
  for (Index at = 0; at < bytes - kStep; at += kStep) move_at(at);
  move_at(bytes - kStep);
}

void copy_rows(std::byte* dst, Index dst_pitch, const std::byte* src, Index src_pitch, Index rows,
               Index bytes) {
  if (dst_pitch == bytes && src_pitch == bytes) return copy_run(dst, src, rows * bytes);
  if (bytes == kBlockBytes) {
    for (Index i = 0; i < rows; ++i)
      copy_run(dst + i * dst_pitch, src + i * src_pitch, kBlockBytes);
    return;
  }
  for (Index i = 0; i < rows; ++i) copy_run(dst + i * dst_pitch, src + i * src_pitch, bytes);
}

void stream_rows(std::byte* dst, Index dst_pitch, const std::byte* src, Index src_pitch, Index rows,
                 Index bytes) {
  constexpr Index kLine = 64;  // Anything less than whole cache lines is slower this way.
  if (HWY_TARGET == HWY_SCALAR ||
      (reinterpret_cast<Index>(dst) | (rows > 1 ? dst_pitch : 0) | bytes) % kLine != 0) {
    return copy_rows(dst, dst_pitch, src, src_pitch, rows, bytes);
  }
  constexpr hn::CappedTag<std::uint8_t, kBlockBytes> kBlock;
  for (Index i = 0; i < rows; ++i) {
    for (Index at = 0; at < bytes; at += hn::MaxLanes(kBlock)) {
      hn::Stream(hn::LoadU(kBlock, reinterpret_cast<const std::uint8_t*>(src + i * src_pitch + at)),
                 kBlock, reinterpret_cast<std::uint8_t*>(dst + i * dst_pitch + at));
    }
  }
  hwy::FlushStream();
}

template <class T>
constexpr Index kSquare = HWY_TARGET == HWY_SCALAR ? 1 : 16 / sizeof(T);

// Interleaving the two halves of the rows log2(n) times transposes an n x n square. With `Two`, the
// square below it goes through the upper half of the same vectors.
template <class T, bool Two = false>
HWY_INLINE void transpose_square(std::byte* dst, Index dst_pitch, const std::byte* src,
                                 Index src_pitch) {
#if HWY_TARGET == HWY_SCALAR
  (void)dst_pitch, (void)src_pitch;
  std::memcpy(dst, src, sizeof(T));
#else
  constexpr Index kSide = kSquare<T>;
  constexpr hn::FixedTag<T, (Two ? 2 : 1) * kSide> kRow;
  constexpr hn::Repartition<std::uint8_t, decltype(kRow)> kBytes;
  const auto load = [&](Index row) HWY_ATTR {
    return hn::LoadU(hn::Full128<std::uint8_t>(),
                     reinterpret_cast<const uint8_t*>(src + row * src_pitch));
  };
  std::array<hn::Vec<decltype(kRow)>, kSide> rows;
#pragma GCC unroll 16
  for (Index i = 0; i < kSide; ++i) {
    if constexpr (Two) {
      rows[i] = hn::BitCast(kRow, hn::Combine(kBytes, load(i + kSide), load(i)));
    } else {
      rows[i] = hn::BitCast(kRow, load(i));
    }
  }
#pragma GCC unroll 4
  for (Index width = 1; width < kSide; width *= 2) {
    const auto before = rows;
#pragma GCC unroll 8
    for (Index i = 0; i < kSide / 2; ++i) {
      rows[2 * i] = hn::InterleaveLower(kRow, before[i], before[i + kSide / 2]);
      rows[2 * i + 1] = hn::InterleaveUpper(kRow, before[i], before[i + kSide / 2]);
    }
  }
#pragma GCC unroll 16
  for (Index i = 0; i < kSide; ++i) {
    hn::StoreU(hn::BitCast(kBytes, rows[i]), kBytes,
               reinterpret_cast<uint8_t*>(dst + i * dst_pitch));
  }
#endif
}

template <class T>
void transpose_as(std::byte* dst, Index dst_pitch, const std::byte* src, Index src_pitch,
                  Shape shape) {
  constexpr Index kSide = kSquare<T>;
  constexpr Index kSize = sizeof(T);
  constexpr Index kBand = 64 / kSize;  // source rows that fill a cache line of the destination
  const Shape squares{shape.rows / kSide * kSide, shape.cols / kSide * kSide};
  for (const Span band : Cuts(squares.rows, kBand)) {
    for (Index j = 0; j < squares.cols; j += kSide) {
      std::byte* to = dst + j * dst_pitch;
      const std::byte* from = src + j * kSize;
      Index i = band.begin;
      if constexpr (hn::MaxLanes(hn::ScalableTag<T>()) >= 2 * kSide) {
        for (; i + 2 * kSide <= band.end(); i += 2 * kSide)
          transpose_square<T, true>(to + i * kSize, dst_pitch, from + i * src_pitch, src_pitch);
      }
      for (; i < band.end(); i += kSide)
        transpose_square<T>(to + i * kSize, dst_pitch, from + i * src_pitch, src_pitch);
    }
  }
  for (Index i = squares.cols == shape.cols ? squares.rows : 0; i < shape.rows; ++i) {
    for (Index j = i < squares.rows ? squares.cols : 0; j < shape.cols; ++j) {
      std::memcpy(dst + j * dst_pitch + i * kSize, src + i * src_pitch + j * kSize, kSize);
    }
  }
}

void transpose(std::byte* dst, Index dst_pitch, const std::byte* src, Index src_pitch, Shape shape,
               Index element_bytes) {
  switch (element_bytes) {
    case 1: return transpose_as<std::uint8_t>(dst, dst_pitch, src, src_pitch, shape);
    case 2: return transpose_as<std::uint16_t>(dst, dst_pitch, src, src_pitch, shape);
    case 4: return transpose_as<std::uint32_t>(dst, dst_pitch, src, src_pitch, shape);
    default: return transpose_as<std::uint64_t>(dst, dst_pitch, src, src_pitch, shape);
  }
}

}  // namespace
}  // namespace cubesim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cubesim {

void copy_rows(std::byte* dst, Index dst_pitch, const std::byte* src, Index src_pitch, Index rows,
               Index bytes) {
  CUBESIM_DISPATCH(copy_rows)(dst, dst_pitch, src, src_pitch, rows, bytes);
}

void stream_rows(std::byte* dst, Index dst_pitch, const std::byte* src, Index src_pitch, Index rows,
                 Index bytes) {
  CUBESIM_DISPATCH(stream_rows)(dst, dst_pitch, src, src_pitch, rows, bytes);
}

void transpose(std::byte* dst, Index dst_pitch, const std::byte* src, Index src_pitch, Shape shape,
               Index element_bytes) {
  CUBESIM_DISPATCH(transpose)(dst, dst_pitch, src, src_pitch, shape, element_bytes);
}

void copy_strided(std::byte* dst, Shape dst_strides, const std::byte* src, Shape src_strides,
                  Shape shape, Index element_bytes) {
  if (src_strides.cols != element_bytes && src_strides.rows == element_bytes) {
    dst_strides = dst_strides.transposed();
    src_strides = src_strides.transposed();
    shape = shape.transposed();
  }
  const bool dense_rows = src_strides.cols == element_bytes;
  if (dense_rows && dst_strides.cols == element_bytes) {
    copy_rows(dst, dst_strides.rows, src, src_strides.rows, shape.rows, shape.cols * element_bytes);
  } else if (dense_rows && dst_strides.rows == element_bytes) {
    transpose(dst, dst_strides.cols, src, src_strides.rows, shape, element_bytes);
  } else {
    for (Index i = 0; i < shape.rows; ++i) {
      copy_rows(dst + i * dst_strides.rows, dst_strides.cols, src + i * src_strides.rows,
                src_strides.cols, shape.cols, element_bytes);
    }
  }
}

}  // namespace cubesim
#endif

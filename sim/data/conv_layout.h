#pragma once

// The layouts in which the chip convolves. The logical tensors are row-major, and a destination has
// the spec that is given here. Padding is written as zeros.

#include "cubesim/sim/data/tensor.h"

namespace cubesim {

/// NC1HWC0: images with their channels in blocks, and a block's channels side by side in each
/// pixel.
struct Nc1hwc0 {
  Index block;  // C0
  /// After this many channels a new block starts. With all of them, only the last block is padded.
  Index run;

  TensorSpec spec(const TensorSpec& nchw) const;
  void pack(Tensor& packed, const Tensor& nchw) const;
  void unpack(Tensor& nchw, const Tensor& packed) const;
};

/// The weights as [bundle][C1][Kh][Kw][Cout / 16][16][C0], which for each bundle is an nZ matrix
/// with img2col's columns as its rows. A bundle holds `merged` groups along its diagonal.
struct FractalZ {
  Index groups = 1;
  Index merged = 1;

  Index bundles() const { return ceil_div(groups, merged); }
  TensorSpec spec(const TensorSpec& oihw) const;
  void pack(Tensor& packed, const Tensor& oihw) const;
};

}  // namespace cubesim

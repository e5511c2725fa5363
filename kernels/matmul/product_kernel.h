#pragma once

#include "cubesim/kernels/matmul/job.h"

namespace cubesim::matmul {

/// A kernel that multiplies the inputs `a` and `b`, and converts the sums in the fixpipe.
class ProductKernel : public Kernel {
 public:
  void verify(Verifier& verifier) const override { matmul::verify(job_, *chip_, verifier); }

 protected:
  ProductKernel(CoreMix mix, Index default_extent);

  /// Takes what was not given from the inputs, and refuses what the chip cannot compute.
  void settle_product(Plan& plan);
  /// Adds the scale, or the input `quant`, to the job.
  void declare_scales(Plan& plan);
  /// Whether C defaults to the dtype of the sums, and not to that of A.
  virtual bool keeps_sums() const { return false; }

  Param<Index> m, n, k;
  Param<Format> A{*this, "A", Format{}, "dtype and layout of the input a"};
  Param<Format> B{*this, "B", kAuto, "the same for b (default: A's dtype, row)"};
  Param<Format> C{*this, "C", kAuto,
                  "the same for the output c (default: A's dtype or int32, row)"};
  Param<bool> relu{*this, "relu", false, "turn negative sums to 0"};
  Choice<Quant> quant{*this,
                      "quant",
                      Quant::none,
                      {"none", "scalar", "vector"},
                      "scale the sums by scale, or by the input quant"};
  Param<double> scale{*this, "scale", 1.0, "the scalar scale; 10 mantissa bits are kept"};
  Param<Index> offset{*this, "offset", 0, "added after scaling, for 8-bit C", {-256, 255}};

  const Chip* chip_ = nullptr;
  Job job_;

 private:
  void infer_product(const Plan& plan);
  void check_product() const;
  void make_scales(Tensor& words) const;
};

}  // namespace cubesim::matmul

#pragma once

#include "cubesim/kernels/conv/job.h"

namespace cubesim::conv {

/// Pixels of the output, as tiles cut it.
struct Patch {
  Span rows;
  Span cols;

  Index pixels() const { return rows.size * cols.size; }
  bool operator==(const Patch&) const = default;
};

/// The part of an image that a patch of the output sees, on its way from GM through L1 to L0A.
class Window {
 public:
  /// `planes` are blocks of C0 channels, counted through the whole batch.
  Window(const Job& job, const Patch& patch, Span planes);

  void load(const TileView<L1>& dst) const;
  /// Columns `ks` of the img2col matrix, for a part of the patch.
  void expand(TileView<L0A>& dst, const TileView<L1>& src, const Patch& part, Span ks) const;

 private:
  struct Side {
    Side(const ConvAxis& axis, Span outputs);
    Index first_output;
    Span inputs;
    Img2col::Filter filter;
  };

  const Job& job_;
  Span planes_;
  Side down_;
  Side across_;
};

}  // namespace cubesim::conv

#pragma once

#include "cubesim/kernels/vector_kernel.h"

namespace cubesim::rows {

/// A kernel that works along each row of `x`, in fp32. Short rows go several to a tile; a row that
/// is longer than a tile goes in chunks, and is read again for each pass over it.
class RowKernel : public VectorKernel {
 protected:
  /// What a kernel keeps in UB beside the stream's own buffers.
  struct Needs {
    Index per_row_values;
    Index lines;  // as wide as a tile: each in fp32, and in a stage of the tensors' dtype
    Index work_tiles = 0;
    bool stores_rows;
  };
  /// Settles the shape and the tile, and declares `x`.
  void plan_rows(Plan& plan, Needs needs);

  /// Calls `reference` with each row of `x`. It sets each output's value and the error allowed.
  using Values = std::vector<double>;
  void verify_rows(
      Verifier& host,
      const std::function<void(const Values& x, Values& y, Values& error)>& reference) const;
  /// A bound on the relative error of an fp32 sum over a row, as a share of the sum of magnitudes.
  double sum_error() const;

  Param<Index> rows{*this, "rows", 1024, "of x"};
  Param<Index> cols{*this, "cols", 1024, "of x"};
  Param<Index> tile{*this, "tile", kAuto, "elements in one load", kTileLimits};
  Param<Index> stages{*this, "stages", 2, "copies of each buffer that GM fills or empties",
                      kStageLimits};
  Shape tile_;
  Global x_, y_;

 private:
  friend class RowStream;
  Shape shape_for(Index elements) const;
  Index ub_bytes(Shape shape) const;

  Needs needs_{};
};

/// One core's rows on their way through UB. Loads run ahead of the arithmetic.
class RowStream {
 public:
  /// A row that comes in chunks is read `passes` times; one that fits is read once.
  RowStream(Core& core, const RowKernel& kernel, Index passes);

  /// This core's rows, a tile's worth at a time; and the columns of each load.
  const Cuts bands;
  const Cuts chunks;
  bool resident() const { return chunks.size() == 1; }

  /// The next load, in fp32. The kernel may work in it, until it asks for the one after.
  TileView<UB>& next(Where where = {});
  /// The same in a pass after the first: a resident band is still as the last pass left it.
  TileView<UB>& again(Where where = {}) { return resident() ? work_ : next(where); }
  /// Converts `values` to the tensors' dtype, and stores them.
  void store(const Global& dst, const TileView<UB>& values, Where where = {});

  /// Folds one chunk's value for each row into `total`, which the first chunk starts.
  void accumulate(Reduce::Kind kind, TileView<UB>& total, const TileView<UB>& chunk, Span cols,
                  Where where = {});

 private:
  void load_ahead();

  const RowKernel& kernel_;
  Index loads_per_band_;
  Index loaded_ = 0;
  Ring<UB> in_;
  Ring<UB> out_;
  Tile<UB> work_;
  Tile<UB> partial_;
  vec::RowReducer reducer_;
};

}  // namespace cubesim::rows

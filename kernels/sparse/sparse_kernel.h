#pragma once

#include "cubesim/sim/api/kernel.h"
#include "cubesim/sim/data/block_matrix.h"

namespace cubesim::sparse {

/// A kernel with one block-sparse matrix: the tensors `mask` and `blocks`.
class SparseKernel : public Kernel {
 protected:
  using Kernel::Kernel;

  /// An extent of the stored matrix, and whether a dense input has settled it.
  struct Extent {
    Param<Index>& value;
    bool is_inferred = false;
  };
  /// Settles the sizes that are open, and declares `mask`.
  BlockMatrix plan_mask(Plan& plan, Extent rows, Extent cols, Triangle triangle = Triangle::none);
  /// The shape of `blocks`. Refuses a given one that does not suit the mask.
  Extents blocks_shape(const Plan& plan, const BlockMatrix& matrix) const;
  /// Defaults a parameter to the dtype of a tensor, if that is given.
  static void infer_dtype(const Plan& plan, std::string_view tensor, Param<DType>& parameter);

  /// For references: calls `visit` with the id, rows and columns of each block in the mask.
  void for_each_block(const Verifier& host,
                      const std::function<void(Index, Span, Span)>& visit) const;

  Param<Index> block_rows{*this, "block_rows", 128, "of one block, as it is stored"};
  Param<Index> block_cols{*this, "block_cols", 128, "of one block, as it is stored"};
  Param<double> density{*this, "density", 0.25, "the share of blocks in a generated mask, 0 to 1"};

 private:
  void infer_sizes(const Plan& plan, Extent rows, Extent cols);

  Global mask_;
  Shape grid_;
};

}  // namespace cubesim::sparse

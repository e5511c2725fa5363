#pragma once

#include "cubesim/kernels/sparse/product_pipeline.h"
#include "cubesim/kernels/sparse/sparse_kernel.h"

namespace cubesim::sparse {

/// What the two products share: their sizes, dtypes and tile.
class ProductKernel : public SparseKernel {
 protected:
  /// From the inputs `a` and `right`, and from the output if a host program has bound it.
  void settle_dtypes(const Plan& plan, std::string_view right, std::string_view output);

  /// The work: `count` products of `largest` by `depth`, each of which can be cut into tiles.
  struct Products {
    Index count;
    Shape largest;
    Index depth;
  };
  void choose_tile(Plan& plan, const Products& products);
  /// The multiply-adds that are of use.
  void report_work(Plan& plan, const BlockMatrix& matrix, Index dense_extent) const;

  Param<DType> dtype{*this, "dtype", DType::fp16, "of the operands: fp16, bf16, fp32 or int8"};
  Param<DType> out_dtype{*this, "out_dtype", kAuto,
                         "of the result (default: dtype; int32 for int8)"};
  Param<Index> m{*this, "m", 1024, "rows of A and of the result"};
  Param<Index> n{*this, "n", 1024, "columns of B and of the result"};
  Param<Index> k{*this, "k", 1024, "columns of A and rows of B"};
  Param<bool> transpose_b{*this, "transpose_b", false, "B is stored as its transpose, n x k"};
  ProductTile tile_;

 private:
  std::optional<std::string> tile_misfit(const Chip& chip) const;
  void offer_tunables(Plan& plan, const Products& products) const;

  static constexpr Limits kExtent{1, Mmad::kMaxExtent};
  Param<Index> l1_m{*this, "l1_m", kAuto, "rows of one core's output tile", kExtent};
  Param<Index> l1_n{*this, "l1_n", kAuto, "columns of one core's output tile", kExtent};
  Param<Index> l1_k{*this, "l1_k", kAuto, "k of one load from GM to L1", kExtent};
  Param<Index> l1_stages{
      *this, "l1_stages", kAuto, "copies of each L1 tile (default: up to 4)", {1, 4}};
  Param<Index> l0c_stages{
      *this, "l0c_stages", kAuto, "copies of the accumulator (default: 2 if they fit)", {1, 2}};
};

}  // namespace cubesim::sparse

#pragma once

#include <deque>

#include "cubesim/sim/api/kernel.h"
#include "cubesim/sim/data/block_matrix.h"

namespace cubesim::sparse {

struct SoftmaxJob {
  /// How many blocks lie side by side in a tile. Each must start on 32 B of UB.
  Index blocks_in_tile() const {
    return block.cols % c0(x.dtype()) == 0 ? std::max<Index>(tile.cols / block.cols, 1) : 1;
  }

  Global x, y;  // [nnz, block.rows, block.cols]
  Shape block;
  Shape tile;
  Index stages = 1;
  Triangle triangle = Triangle::none;
};

/// The softmax of bands of rows on one vector core, in fp32. A band that is longer than a tile goes
/// in chunks, and is read three times: for its peaks, its sums and its results.
class SoftmaxStream {
 public:
  SoftmaxStream(Core& core, const SoftmaxJob& job);
  static Index ub_bytes(Shape tile, DType dtype, Index stages);

  /// Some `rows` of each of the blocks `ids`, which are one block row and start at `first_row`.
  /// `first_cols` has each block's first column; only a triangle mask needs them.
  void add(Span ids, Span rows, Index first_row, const std::vector<Index>& first_cols);
  /// Does all that is still to do.
  void finish();

 private:
  enum class Pass { peak, sum, result, all };
  struct Chunk {
    Shape shape() const { return {rows.size, ids.size * cols.size}; }

    Pass pass;
    bool is_first;
    Span ids;
    Span rows, cols;  // of each block
    Index first_row;
    std::vector<Index> first_cols{};
  };
  template <class Copy>
  void for_each_copy(const Chunk& chunk, const TileView<UB>& tile, const Global& blocks,
                     Copy copy) const;
  void load_chunk(Chunk chunk);
  void work_on_oldest();
  void accumulate(VOp op, TileView<UB>& total, bool is_first);

  const SoftmaxJob& job_;
  Ring<UB> in_;
  Ring<UB> out_;
  Tile<UB> work_;
  Tile<UB> peak_;
  Tile<UB> total_;
  Tile<UB> partial_;
  vec::RowReducer reducer_;
  std::deque<Chunk> loaded_;
};

}  // namespace cubesim::sparse

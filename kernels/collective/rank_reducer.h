#pragma once

// Sums over the ranks, a tile at a time. Each vector core works with the same core of the other
// chips, and they take turns to own a tile: all write it to the owner, which adds the copies up in
// the order of the ranks and writes the sum out. So every link is used, and used once.

#include "cubesim/sim/api/kernel.h"

namespace cubesim {

/// Returns once what this core of every rank has stored so far is in place.
void meet_other_ranks(Core& core);

/// For references: where a RankReducer's sum lies, if the exact one is from `low` to `high` and the
/// terms' magnitudes add up to `size`.
std::pair<double, double> bound_rank_sum(DType dtype, double low, double high, double size,
                                         Index ranks);

class RankReducer {
 public:
  /// What a kernel's plan() declares for it.
  struct Room {
    /// `cores` vector cores on each rank each sum up to `tiles` tiles of `tile`, in strips of about
    /// `strip_bytes`.
    Room(Plan& plan, DType dtype, Shape tile, Index tiles, Index cores, Index strip_bytes);
    static Shape strip_of(DType dtype, Shape tile, Index strip_bytes);
    static Index ub_bytes(DType dtype, Shape strip);

    DType dtype;
    Shape tile;
    Shape strip;
    Index slots;  // tiles of one owner that can be on their way
    Global inbox;
  };
  enum class To { owner, all_ranks };

  RankReducer(Core& core, const Room& room, To to);

  /// The rank that sums the next tile.
  Index owner() const { return (turn_ + index_) % core_.ranks(); }
  /// Where this rank's share of the next tile must be stored, by MTE3.
  Global outbox(Shape shape) const { return slot(owner(), turn_, core_.rank(), shape); }
  /// Ends the tile. Its sum will go to this block of rank 0's matrix, on the ranks that get it.
  void send(const Global& result);
  /// Both steps, for a share that the vector unit has, in any dtype. A tile must be one strip.
  void convert_and_send(const TileView<UB>& share, const Global& result);
  /// Sums the last tile, and waits for all the results.
  void finish();

 private:
  struct Owned {
    Index turn;
    Global result;
  };

  Global slot(Index owner, Index turn, Index sender, Shape shape) const;
  void sum_owned();
  void sum_strip(const Owned& tile, Span rows, Span cols);

  Core& core_;
  const Room& room_;
  To to_;
  Index index_;  // among the vector cores of its chip
  Ring<UB> in_;
  Ring<UB> out_;
  Tile<UB> sum_;
  std::optional<Tile<UB>> wide_;
  Index turn_ = 0;
  std::optional<Owned> owned_;
};

}  // namespace cubesim

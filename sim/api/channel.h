#pragma once

// Queues of tiles between a block's cube core and its two vector cores, each of which has half of
// the rows. A tile goes straight from buffer to buffer where the chip has that path, and through a
// workspace in GM where it has not.
//
// All three cores construct the same channels in the same order, before any other tile in L1 or UB,
// and all three take part in every transfer, even a vector core whose half is empty.

#include "cubesim/sim/api/plan.h"
#include "cubesim/sim/api/ring.h"

namespace cubesim {

/// The rows of a tile that one vector core has.
constexpr Span half_of(Index rows, int sub_block) {
  const Index half = ceil_div(rows, kVectorCoresPerCube);
  return {sub_block * half, sub_block == 0 ? half : rows - half};
}

/// A channel, as a kernel's plan() declares it.
struct ChannelPlan {
  /// `stages` tiles of up to `capacity` fit at the receiving end.
  static ChannelPlan to_vectors(Plan& plan, std::string name, DType dtype, Shape capacity,
                                Index stages, Index blocks);
  static ChannelPlan to_cube(Plan& plan, std::string name, DType dtype, Shape capacity,
                             Index stages, Index blocks);

  /// Either direction, through a ring of `slots` tiles in GM on any chip.
  static ChannelPlan through_gm(Plan& plan, std::string name, DType dtype, Shape capacity,
                                Index stages, Index blocks, Index slots);

  std::string name;
  DType dtype = DType::fp32;
  Shape capacity;
  Index stages = 1;
  Index slots = 1;                  // that the sender can fill ahead
  std::optional<Global> workspace;  // unless it takes the chip's own path
  /// Through GM to the vector cores: the most rows that are received at once, if not a whole half.
  std::optional<Index> piece_rows{};
};

/// The two cross-core flags of a channel: "full" from the sender, and "free" back.
class Slots {
 public:
  Slots(Core& core, const ChannelPlan& plan, Where where);
  Slots(const Slots&) = delete;
  Slots& operator=(const Slots&) = delete;
  /// The sender takes the last "free" signals.
  ~Slots();  // NOLINT(bugprone-exception-escape): storing a CrossWait in an Op cannot throw

  /// Each makes `pipe` wait, and returns the slot; the other two follow the work of `pipe`.
  Index acquire(Pipe pipe, Where where);
  void publish(Pipe pipe, Where where);
  Index front(Pipe pipe, Where where);
  void release(Pipe pipe, Where where);

  /// The slot that acquire() or front() last returned.
  Index current() const { return (turns_ - 1) % plan_.slots; }
  /// A slot of this block in the workspace.
  Global in_gm(Index slot, Span rows, Index cols) const;

 private:
  Core& core_;
  const ChannelPlan& plan_;
  Where where_;
  int full_;
  int free_;
  std::optional<Pipe> sender_;
  Index turns_ = 0;  // tiles that this core has begun to send, or to receive
};

/// Sums from L0C, to the vector unit.
class ToVectors {
 public:
  ToVectors(Core& core, const ChannelPlan& plan, Where where = {});

  /// On the cube core, as a store() from `sums`.
  void send(const TileView<L0C>& sums, UnitFlag unit_flag = UnitFlag::off, Where where = {});
  /// The same for a tile `width` wide that goes from left to right, in multiples of 16 columns.
  void send_columns(const TileView<L0C>& sums, Index first, Index width,
                    UnitFlag unit_flag = UnitFlag::off, Where where = {});
  /// On a vector core: its half of the next tile, whose shape is `whole`. Only V may use it.
  TileView<UB>& receive(Shape whole, Where where = {});
  /// The same for a half that is taken from top to bottom, with a release() after each piece.
  TileView<UB>& receive_rows(Shape whole, Span piece, Where where = {});
  void release(Where where = {});

 private:
  Core& core_;
  Slots slots_;
  std::optional<TileView<UB>> piece_;  // of a tile in direct_
  bool is_last_piece_ = true;
  std::vector<Tile<UB>> direct_;
  std::optional<Ring<UB>> loaded_;
};

/// Rows from UB, to L1.
class ToCube {
 public:
  ToCube(Core& core, const ChannelPlan& plan, Where where = {});

  /// On a vector core, as a store() of its half of a tile of `rows` rows.
  void send(const TileView<UB>& half, Index rows, Where where = {});
  /// The same for a half that goes from top to bottom; `first` counts from its top.
  void send_rows(const TileView<UB>& piece, Index first, Index rows, Where where = {});
  /// On the cube core: the next tile. Only MTE1 may use it.
  TileView<L1>& receive(Shape whole, Where where = {});
  void release(Where where = {});

 private:
  Core& core_;
  Slots slots_;
  std::vector<Tile<L1>> direct_;
  std::optional<Ring<L1>> loaded_;
};

}  // namespace cubesim

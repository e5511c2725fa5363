#include "cubesim/kernels/collective/rank_reducer.h"

#include <cmath>

namespace cubesim {
namespace {

constexpr int kTileSignal = 0;
constexpr int kEndSignal = 1;
constexpr Index kStages = 2;
// A slot needs no signal of its own to be free again. Its sender has since summed a tile from at
// most two rounds ago, and so heard from the slot's owner, which by then had summed all but its
// last round.
constexpr Index kSlots = 4;

DType sum_dtype(DType dtype) { return is_float(dtype) ? DType::fp32 : DType::int32; }

}  // namespace

void meet_other_ranks(Core& core) {
  for (Index i = 1; i < core.ranks(); ++i)
    core.signal((core.rank() + i) % core.ranks(), Pipe::MTE3, kEndSignal);
  for (Index i = 1; i < core.ranks(); ++i)
    core.wait_signal((core.rank() + i) % core.ranks(), kEndSignal);
}

std::pair<double, double> bound_rank_sum(DType dtype, double low, double high, double size,
                                         Index ranks) {
  if (!is_float(dtype)) {
    const double wrapped = static_cast<std::int32_t>(static_cast<Index>(low));
    return {wrapped, wrapped};
  }
  const double error = std::isfinite(size) ? 0x1p-24 * static_cast<double>(ranks) * size : 0;
  return {low - error, high + error};
}

RankReducer::Room::Room(Plan& plan, DType dtype, Shape tile, Index tiles, Index cores,
                        Index strip_bytes)
    : dtype(dtype),
      tile(tile),
      strip(strip_of(dtype, tile, strip_bytes)),
      slots(std::min(kSlots, ceil_div(tiles, plan.ranks))),
      inbox(plan.workspace("inbox", {dtype},
                           {plan.ranks, cores * slots * plan.ranks * tile.rows, tile.cols})) {}

Shape RankReducer::Room::strip_of(DType dtype, Shape tile, Index strip_bytes) {
  const Index elements = strip_bytes / size_of(dtype);
  const Index cols = std::min(tile.cols, elements);
  return {std::clamp<Index>(elements / round_up(cols, c0(dtype)), 1, tile.rows), cols};
}

Index RankReducer::Room::ub_bytes(DType dtype, Shape strip) {
  return 2 * kStages * Capacity(strip).bytes(UB, dtype) +
         (dtype == sum_dtype(dtype) ? 1 : 2) * Capacity(strip).bytes(UB, sum_dtype(dtype));
}

RankReducer::RankReducer(Core& core, const Room& room, To to)
    : core_(core),
      room_(room),
      to_(to),
      index_(core.mix() == CoreMix::both ? core.block() * kVectorCoresPerCube + core.sub_block()
                                         : core.block()),
      in_(core, "copies", kStages, room.dtype, room.strip, kToVector),
      out_(core, "outgoing", kStages, room.dtype, room.strip, kFromVector),
      sum_(core, "sum", sum_dtype(room.dtype), room.strip) {
  if (room.dtype != sum_.dtype) wide_.emplace(core, "wide", sum_.dtype, room.strip, Where{});
}

Global RankReducer::slot(Index owner, Index turn, Index sender, Shape shape) const {
  const Index ranks = core_.ranks();
  const Index place = (index_ * room_.slots + turn / ranks % room_.slots) * ranks + sender;
  return room_.inbox.matrix(owner).block({place * room_.tile.rows, shape.rows}, {0, shape.cols});
}

void RankReducer::convert_and_send(const TileView<UB>& share, const Global& result) {
  vec::convert(out_.acquire(), share);
  out_.publish();
  store(outbox(share.shape), out_.front());
  out_.pop();
  send(result);
}

// A tile is summed a round late, when its copies have arrived.
void RankReducer::send(const Global& result) {
  core_.signal(owner(), Pipe::MTE3, kTileSignal);
  if (owner() == core_.rank()) {
    sum_owned();
    owned_ = {turn_, result};
  }
  ++turn_;
}

void RankReducer::finish() {
  sum_owned();
  if (to_ == To::all_ranks) meet_other_ranks(core_);
}

void RankReducer::sum_owned() {
  if (!owned_) return;
  for (Index sender = 0; sender < core_.ranks(); ++sender) core_.wait_signal(sender, kTileSignal);
  const Shape shape = owned_->result.shape();
  for (const Span rows : Cuts(shape.rows, room_.strip.rows)) {
    for (const Span cols : Cuts(shape.cols, room_.strip.cols)) sum_strip(*owned_, rows, cols);
  }
  owned_.reset();
}

void RankReducer::sum_strip(const Owned& tile, Span rows, Span cols) {
  for (Index sender = 0; sender < core_.ranks(); ++sender) {
    in_.push(slot(core_.rank(), tile.turn, sender, tile.result.shape()).block(rows, cols));
    if (sender == 0) {
      vec::convert(sum_, in_.front());
    } else if (wide_) {
      vec::convert(*wide_, in_.front());
      vec::add(sum_, sum_, *wide_);
    } else {
      vec::add(sum_, sum_, in_.front());
    }
    in_.pop();
  }
  vec::convert(out_.acquire(), sum_);
  out_.publish();
  // Each core starts with another rank, so that the links are all busy.
  const Index first = to_ == To::owner ? core_.rank() : core_.rank() + index_;
  for (Index i = 0; i < (to_ == To::owner ? 1 : core_.ranks()); ++i)
    store(tile.result.matrix((first + i) % core_.ranks()).block(rows, cols), out_.front());
  out_.pop();
}

}  // namespace cubesim

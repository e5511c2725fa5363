#include "cubesim/sim/api/channel.h"

#include <exception>

namespace cubesim {
namespace {

ChannelPlan plan_channel(Plan& plan, ChannelPlan channel, Space from, Space to, Index blocks) {
  channel.slots = channel.stages;
  if (plan.chip().paths[from][to].bytes_per_cycle > 0) return channel;
  return ChannelPlan::through_gm(plan, channel.name, channel.dtype, channel.capacity,
                                 channel.stages, blocks, std::max<Index>(channel.stages, 2));
}

template <Space S>
void place_stages(std::vector<Tile<S>>& tiles, Core& core, const ChannelPlan& plan,
                  Capacity capacity, Where where) {
  tiles.reserve(plan.stages);
  for (Index i = 0; i < plan.stages; ++i)
    tiles.emplace_back(core, fmt::format("{}[{}]", plan.name, i), plan.dtype, capacity, where);
}

}  // namespace

ChannelPlan ChannelPlan::to_vectors(Plan& plan, std::string name, DType dtype, Shape capacity,
                                    Index stages, Index blocks) {
  return plan_channel(plan, {std::move(name), dtype, capacity, stages}, L0C, UB, blocks);
}

ChannelPlan ChannelPlan::to_cube(Plan& plan, std::string name, DType dtype, Shape capacity,
                                 Index stages, Index blocks) {
  return plan_channel(plan, {std::move(name), dtype, capacity, stages}, UB, L1, blocks);
}

ChannelPlan ChannelPlan::through_gm(Plan& plan, std::string name, DType dtype, Shape capacity,
                                    Index stages, Index blocks, Index slots) {
  if (slots < 1 || slots > kCrossFlagMaxCount)
    refuse("'{}' has {} slots, but must have 1 to {}", name, slots, kCrossFlagMaxCount);
  const Global workspace =
      plan.workspace(name, {dtype}, {plan.ranks, blocks * slots * capacity.rows, capacity.cols});
  return {std::move(name), dtype, capacity, stages, slots, workspace};
}

Slots::Slots(Core& core, const ChannelPlan& plan, Where where)
    : core_(core),
      plan_(plan),
      where_(where),
      full_(core.buffers().take_cross_id(plan.name, where)),
      free_(core.buffers().take_cross_id(plan.name, where)) {}

Slots::~Slots() {  // NOLINT(bugprone-exception-escape)
  for (Index i = 0; sender_ && i < std::min(turns_, plan_.slots) && std::uncaught_exceptions() == 0;
       ++i) {
    // In the pipe of the earlier waits, or it could take their signals.
    core_.try_issue(core_.chip().sync.cross_wait_in_pipe ? *sender_ : Pipe::S,
                    CrossWait{*sender_, free_}, where_);
  }
  core_.buffers().return_cross_id(full_);
  core_.buffers().return_cross_id(free_);
}

Index Slots::acquire(Pipe pipe, Where where) {
  sender_ = pipe;
  if (turns_ >= plan_.slots) core_.cross_wait({pipe, free_}, where);
  return turns_++ % plan_.slots;
}

void Slots::publish(Pipe pipe, Where where) {
  core_.cross_set({CrossMode::cube_vector, pipe, full_}, where);
}

Index Slots::front(Pipe pipe, Where where) {
  core_.cross_wait({pipe, full_}, where);
  return turns_++ % plan_.slots;
}

void Slots::release(Pipe pipe, Where where) {
  core_.cross_set({CrossMode::cube_vector, pipe, free_}, where);
}

Global Slots::in_gm(Index slot, Span rows, Index cols) const {
  const Index first = (core_.block() * plan_.slots + slot) * plan_.capacity.rows;
  return plan_.workspace->matrix(core_.rank()).block({first + rows.begin, rows.size}, {0, cols});
}

ToVectors::ToVectors(Core& core, const ChannelPlan& plan, Where where)
    : core_(core), slots_(core, plan, where) {
  const Capacity half(half_of(plan.capacity.rows, 0).size, plan.capacity.cols);
  if (!plan.workspace) {
    place_stages(direct_, core, plan, half, where);
  } else if (core.kind() == CoreKind::vector) {
    loaded_.emplace(core, plan.name, plan.stages, plan.dtype,
                    Capacity(plan.piece_rows.value_or(half.shape.rows), plan.capacity.cols),
                    kToVector, where);
  }
}

void ToVectors::send(const TileView<L0C>& sums, UnitFlag unit_flag, Where where) {
  send_columns(sums, 0, sums.shape.cols, unit_flag, where);
}

void ToVectors::send_columns(const TileView<L0C>& sums, Index first, Index width,
                             UnitFlag unit_flag, Where where) {
  const Index slot = first == 0 ? slots_.acquire(Pipe::FIX, where) : slots_.current();
  const Span cols{first, sums.shape.cols};
  if (direct_.empty()) {
    store(slots_.in_gm(slot, {0, sums.shape.rows}, width).block(cols), sums,
          {.unit_flag = unit_flag}, where);
  } else {
    const Span rows = half_of(sums.shape.rows, 0);
    direct_[slot].holds({rows.size, width}, where);
    store(direct_[slot].view(rows, cols, where), Fixpipe::Split::m, sums, {.unit_flag = unit_flag},
          where);
  }
  if (cols.end() == width) slots_.publish(Pipe::FIX, where);
}

TileView<UB>& ToVectors::receive(Shape whole, Where where) {
  return receive_rows(whole, {0, half_of(whole.rows, core_.sub_block()).size}, where);
}

TileView<UB>& ToVectors::receive_rows(Shape whole, Span piece, Where where) {
  const Span own = half_of(whole.rows, core_.sub_block());
  const Index slot =
      piece.begin == 0 ? slots_.front(loaded_ ? Pipe::MTE2 : Pipe::V, where) : slots_.current();
  is_last_piece_ = piece.end() == own.size;
  if (!loaded_) {
    direct_[slot].holds({own.size, whole.cols}, where);
    if (piece.size == own.size) return direct_[slot];
    return piece_.emplace(direct_[slot].view(piece, {0, whole.cols}, where));
  }
  loaded_->push(slots_.in_gm(slot, {own.begin + piece.begin, piece.size}, whole.cols), where);
  if (is_last_piece_) slots_.release(Pipe::MTE2, where);
  return loaded_->front(where);
}

void ToVectors::release(Where where) {
  if (loaded_) return loaded_->pop(where);
  if (is_last_piece_) slots_.release(Pipe::V, where);
}

ToCube::ToCube(Core& core, const ChannelPlan& plan, Where where)
    : core_(core), slots_(core, plan, where) {
  if (!plan.workspace) {
    place_stages(direct_, core, plan, plan.capacity, where);
  } else if (core.kind() == CoreKind::cube) {
    loaded_.emplace(core, plan.name, plan.stages, plan.dtype, plan.capacity, usual_handoff(L1),
                    where);
  }
}

void ToCube::send(const TileView<UB>& half, Index rows, Where where) {
  const Index own = half_of(rows, core_.sub_block()).size;
  if (half.shape.rows != own)
    core_.fail(fmt::format("this core's half of {} rows is {}, but the tile holds {}", rows, own,
                           half.shape.rows),
               where);
  send_rows(half, 0, rows, where);
}

void ToCube::send_rows(const TileView<UB>& piece, Index first, Index rows, Where where) {
  const Span own = half_of(rows, core_.sub_block());
  const Span some{own.begin + first, piece.shape.rows};
  const Index slot = first == 0 ? slots_.acquire(Pipe::MTE3, where) : slots_.current();
  if (direct_.empty()) {
    store(slots_.in_gm(slot, some, piece.shape.cols), piece, where);
  } else {
    direct_[slot].holds({rows, piece.shape.cols}, where);
    store(direct_[slot].view(some, {0, piece.shape.cols}, where), piece, where);
  }
  if (some.end() == own.end()) slots_.publish(Pipe::MTE3, where);
}

TileView<L1>& ToCube::receive(Shape whole, Where where) {
  const Index slot = slots_.front(loaded_ ? Pipe::MTE2 : Pipe::MTE1, where);
  if (!loaded_) {
    direct_[slot].holds(whole, where);
    return direct_[slot];
  }
  loaded_->push(slots_.in_gm(slot, {0, whole.rows}, whole.cols), where);
  slots_.release(Pipe::MTE2, where);
  return loaded_->front(where);
}

void ToCube::release(Where where) {
  loaded_ ? loaded_->pop(where) : slots_.release(Pipe::MTE1, where);
}

}  // namespace cubesim

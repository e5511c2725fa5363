#pragma once

#include <vector>

#include "cubesim/sim/api/tile_ops.h"

namespace cubesim {

/// How a ring's two pipes hand over its stages.
struct Handoff {
  Pipe producer;
  Pipe consumer;
  bool uses_flags = true;
};

/// For accumulators: the unit flag of mmad and store orders them, so the ring sets no flags.
inline constexpr Handoff kByUnitFlag{Pipe::M, Pipe::FIX, false};

/// For UB: tiles on their way to the vector unit, and from it.
inline constexpr Handoff kToVector{Pipe::MTE2, Pipe::V};
inline constexpr Handoff kFromVector{Pipe::V, Pipe::MTE3};

/// The pipes that fill and empty a buffer in a plain matmul.
constexpr Handoff usual_handoff(Space space) {
  switch (space) {
    case L1: return {Pipe::MTE2, Pipe::MTE1};
    case L0C: return {Pipe::M, Pipe::FIX};
    case UB: return {Pipe::MTE2, Pipe::MTE3};
    default: return {Pipe::MTE1, Pipe::M};
  }
}

/// The flags of a ring: a "full" and a "free" flag for each stage. The free flags are raised at
/// the start and taken down at the end, so they balance for any number of rounds.
class Stages {
 public:
  Stages(Core& core, std::string_view name, Index count, Handoff handoff, Where where = {});
  Stages(const Stages&) = delete;
  Stages& operator=(const Stages&) = delete;
  ~Stages();  // NOLINT(bugprone-exception-escape): storing a WaitFlag in an Op cannot throw

  /// Whether a stage is left to acquire before the next pop().
  bool has_room() const { return published_ < std::ssize(stages_); }

  /// Makes the producer wait until the next stage is free, and returns which it is.
  int acquire(Where where = {});
  /// Hands the acquired stage to the consumer.
  void publish(Where where = {});
  /// The oldest published stage. The first call makes the consumer wait for it.
  int front(Where where = {}) {
    if (!front_ready_) wait_for_front(where);
    return front_;
  }
  /// Hands the front stage back to the producer.
  void pop(Where where = {});

 private:
  struct Stage {
    Flag full;
    Flag free;
  };
  void wait_for_front(Where where);
  [[noreturn]] void misuse(std::string_view problem, Where where);
  int after(int stage) const { return stage + 1 == std::ssize(stages_) ? 0 : stage + 1; }

  Core& core_;
  std::string name_;
  Where where_;
  bool uses_flags_;
  std::vector<Stage> stages_;
  int back_ = 0;
  int front_ = 0;
  int published_ = 0;
  bool acquired_ = false;
  bool front_ready_ = false;
};

/// A queue of tiles between two pipes, which sets and waits on its own flags. With two stages it
/// is a double buffer.
///
///     a_l1.push(a.block(rows, ks));  // wait until free, load, mark full
///     a_l0.push(a_l1.front());       // wait until full, use
///     a_l1.pop();                    // mark free
template <Space S>
class Ring {
 public:
  Ring(Core& core, std::string_view name, Index stages, DType dtype, Capacity capacity,
       Handoff handoff = usual_handoff(S), Where where = {})
      : stages_(core, name, stages, handoff, where) {
    tiles_.reserve(stages);
    for (Index i = 0; i < stages; ++i) {
      tiles_.emplace_back(core,
                          stages == 1 ? std::string(name)
                                      : std::string(name) + '[' + static_cast<char>('0' + i) + ']',
                          dtype, capacity, where);
    }
  }

  bool has_room() const { return stages_.has_room(); }
  TileView<S>& acquire(Where where = {}) { return tiles_[stages_.acquire(where)]; }
  void publish(Where where = {}) { stages_.publish(where); }
  /// acquire(), load() from `source`, publish().
  template <class Source>
  void push(const Source& source, Where where = {}) {
    load(acquire(where), source, where);
    publish(where);
  }

  TileView<S>& front(Where where = {}) { return tiles_[stages_.front(where)]; }
  void pop(Where where = {}) { stages_.pop(where); }

 private:
  std::vector<Tile<S>> tiles_;
  Stages stages_;
};

}  // namespace cubesim

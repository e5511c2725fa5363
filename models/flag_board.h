#pragma once

#include <list>

#include "cubesim/sim/check/clock.h"
#include "cubesim/sim/isa/sync.h"
#include "cubesim/sim/support/error.h"
#include "cubesim/sim/support/fifo.h"

namespace cubesim::model {

/// The flags of one core. The nth wait on a flag pairs with its nth set. Pipes are resolved ahead
/// of each other, so a flag holds a queue of sets although the hardware has one bit.
class FlagBoard {
 public:
  struct Mark {
    Cycles time = 0;
    Serial serial = 0;
    Where where{"", 0};
  };
  struct Set : Mark {
    Cycles start = 0;
    Clock clock;
  };
  struct State {
    Flag flag;
    Fifo<Set> sets;  // that no wait has taken yet
    Mark last_taken;
    Mark last_wait;

    /// Whether `set`, the one after the last that was taken, came before that wait: in program
    /// order, or in time.
    bool came_too_soon(const Mark& set) const {
      return set.serial < last_wait.serial || set.time < last_wait.time;
    }
  };

  /// Null for a flag that has not been added, as no illegal one has.
  State* find(const Flag& flag) {
    const bool is_in_table = (static_cast<unsigned>(flag.from) | static_cast<unsigned>(flag.to) |
                              static_cast<unsigned>(flag.id)) < kSide;
    return is_in_table ? table_[flag.from][flag.to][flag.id] : nullptr;
  }
  State& add(const Flag& flag) {
    return *(table_[flag.from][flag.to][flag.id] = &states_.emplace_back(State{flag}));
  }
  /// The flags that have been used.
  std::list<State>& states() { return states_; }

  void reset() {
    for (State& state : states_) {
      state.sets.clear();
      state.last_taken = state.last_wait = {};
    }
  }

 private:
  static constexpr unsigned kSide = 8;
  static_assert(kPipes <= kSide && kFlagIds == kSide);
  Table<Pipe, Table<Pipe, std::array<State*, kSide>, kSide>, kSide> table_{};
  std::list<State> states_;
};

}  // namespace cubesim::model

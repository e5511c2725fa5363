#pragma once

#include <vector>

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

  State& operator[](const Flag& flag) {
    std::uint16_t& position = positions_[flag.from][flag.to][flag.id];
    if (position == 0) [[unlikely]] {
      states_.push_back({flag, {}, {}, {}});
      position = static_cast<std::uint16_t>(states_.size());
    }
    return states_[position - 1];
  }
  /// The flags that have been used.
  std::vector<State>& states() { return states_; }

  void reset() {
    for (State& state : states_) {
      state.sets.clear();
      state.last_taken = state.last_wait = {};
    }
  }

 private:
  PerPipe<PerPipe<std::array<std::uint16_t, kFlagIds>>> positions_{};  // in states_, from 1
  std::vector<State> states_;
};

}  // namespace cubesim::model

#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "cubesim/sim/config/hardware.h"

namespace cubesim {

/// An instruction's position in its core's program, from 1.
using Serial = std::int32_t;

/// For each pipe of one core, the last instruction that is known to have finished.
using PipeClock = Table<Pipe, Serial, 8>;

inline void join(PipeClock& into, const PipeClock& other) {
  const PipeClock copy = other;  // The copy cannot alias, so the loop becomes two SIMD steps.
  for (std::size_t i = 0; i < into.size(); ++i) into.at(i) = std::max(into.at(i), copy.at(i));
}

/// A PipeClock for each core that anything is known of, in the order of the cores. Most flags stay
/// within a block, so that is mostly three.
using CoreClocks = std::vector<std::pair<int, PipeClock>>;
/// It is shared and never changed, so most joins compare a pointer. Null knows nothing.
using Snapshot = std::shared_ptr<const CoreClocks>;

const PipeClock& clock_of(const Snapshot& snapshot, int core);
/// The same snapshot, with another clock for one core.
Snapshot with_clock(const Snapshot& snapshot, int core, const PipeClock& clock);

/// The least snapshot that knows all that both know.
Snapshot join(const Snapshot& a, const Snapshot& b);

/// What happens before a point in a pipe.
struct Clock {
  void join(const Clock& other) {
    cubesim::join(local, other.local);
    if (other.remote != remote) [[unlikely]]
      join_remote(other.remote);
  }

  void join_remote(const Snapshot& other);

  PipeClock local{};
  Snapshot remote;
};

}  // namespace cubesim

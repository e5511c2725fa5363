#pragma once

#include <functional>

#include "cubesim/sim/api/core.h"
#include "cubesim/sim/trace/event.h"

namespace cubesim {

/// The shape of a launch.
struct Grid {
  Index blocks = 1;
  CoreMix mix = CoreMix::cube;
  Index cores = 0;  // to run them on; 0 for as many as the chip has. The other blocks queue.
  Index ranks = 1;  // chips, each of which runs all the blocks
};

struct Progress {
  Index instructions;
  double flops;  // of the mmads so far
};

struct LaunchOptions {
  /// Times the launch as if the same one had just finished. Otherwise L2 is as the last launch on
  /// the device left it.
  bool warm_l2 = false;
  /// The race and unwritten-read checks. They never change a byte or a cycle.
  bool checks = true;
  /// Over all cores. It ends a kernel that would not end. With 0 it is the plan's, or the default.
  Index instruction_limit = 0;
  Observer* observer = nullptr;
  /// Called every few milliseconds. An exception from it ends the launch and reaches the caller.
  std::function<void(const Progress&)> on_progress{};
};

}  // namespace cubesim

#pragma once

#include <functional>

#include "cubesim/sim/support/index.h"

namespace cubesim::bench {

struct Sample {
  double seconds = 0;
  Index instructions = 0;
  Index peak_bytes = 0;
  Index bytes_read = 0;
};

/// Runs `work` in a child process, and adds the child's peak memory to what it returns. The parent
/// thus stays small, which matters because a child's peak starts at its parent's size.
///
/// `work` may replace the process instead of returning. Throws if the child fails.
Sample in_child(const std::function<Sample()>& work);

}  // namespace cubesim::bench

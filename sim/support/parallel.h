#pragma once

#include <functional>

#include "cubesim/sim/support/index.h"

namespace cubesim {

/// Calls `task` for 0 to `count` - 1 on up to `threads` threads, the caller's among them.
void parallel_for(Index count, int threads, const std::function<void(Index)>& task);

/// The processors that this process may use.
int host_threads();

}  // namespace cubesim

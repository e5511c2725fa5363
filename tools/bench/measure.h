#pragma once

// Each of these measures one run. They leave files in the working folder.

#include "cubesim/tools/bench/cases.h"
#include "cubesim/tools/bench/child.h"

namespace cubesim::bench {

/// On one thread, once it is warm.
Sample measure_baseline(Baseline baseline);

/// `cubesim run`, from its start to its exit.
Sample measure_process(const Case& run);

/// Device::launch() on a new device that already holds the inputs, and the trace if there is one.
Sample measure_device(const Case& run);

/// Whether the case compiles or tunes a kernel or reads a trace, which only the command does.
bool needs_command(const Case& run);

}  // namespace cubesim::bench

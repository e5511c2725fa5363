#pragma once

// Each of these measures one run, and may leave files in the working folder. Those that return
// nothing have no such route.

#include <optional>

#include "cubesim/tools/bench/cases.h"
#include "cubesim/tools/bench/child.h"

namespace cubesim::bench {

Sample measure_baseline(const Baseline& baseline);

/// The whole process, from its start to its exit.
Sample measure_command(const std::string& command);

/// The same, for a run with `--timing-only` added.
std::optional<Sample> measure_timing_only(const Case& run);

/// Device::launch() on a device that holds the inputs, or a conversion in memory.
std::optional<Sample> measure_cpp(const Case& run);

/// One call of the package.
std::optional<Sample> measure_python(const Case& run);

}  // namespace cubesim::bench

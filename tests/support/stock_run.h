#pragma once

#include <string>
#include <vector>

#include "cubesim/sim/trace/report.h"

namespace cubesim::testing {

/// Times a stock kernel. `params` reads "m=512 n=512"; keys that start with `chip.` change the
/// profile, and `l2` and the keys of a trace are as in a run file.
Report time_kernel(const std::string& kernel, const std::string& chip, const std::string& params);

}  // namespace cubesim::testing

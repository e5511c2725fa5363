#pragma once

#include "cubesim/tools/runner/child_process.h"

namespace cubesim::cli {

/// In a ChildProcess: turns it into the Python program that passes batches to a scheduler. Python
/// is $CUBESIM_PYTHON, or the one that the build named, and needs only Dask distributed.
void become_dask_relay(const std::string& scheduler, LineSocket& parent);

}  // namespace cubesim::cli

#pragma once

#include <functional>

#include "cubesim/sim/api/kernel.h"
#include "cubesim/sim/trace/report.h"
#include "cubesim/tools/runner/request.h"

namespace cubesim {

/// How far a run has come.
struct RunProgress {
  enum class Phase { simulating, verifying };
  Phase phase;
  Index instructions = 0;
  double fraction = -1;  // negative when the kernel does not say how much work it has
};

/// A stock kernel, or one compiled from a .cpp file.
KernelInfo resolve_kernel(const Setting& name_or_file);

/// Runs a kernel from start to end: reads or generates its inputs, simulates it, verifies it and
/// writes the files. A bad request throws RequestError before anything is simulated or replaced.
Report run(const KernelInfo& info, const RunRequest& request,
           const std::function<void(const RunProgress&)>& on_progress = {});

}  // namespace cubesim

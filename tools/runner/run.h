#pragma once

#include <functional>

#include "cubesim/models/device.h"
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

/// Sets a kernel's parameters, and plans it for the input files.
Plan plan_kernel(Kernel& kernel, const Chip& chip, const RunRequest& request);

/// Runs kernels, and keeps its device for as long as they ask for the same chip.
class Runner {
 public:
  using OnProgress = std::function<void(const RunProgress&)>;
  using OnOutput = std::function<void(const std::string& name, const Tensor&)>;

  /// From start to end: reads or generates the inputs, simulates, verifies and writes the files.
  /// A bad request throws RequestError before anything is simulated or replaced.
  Report run(const KernelInfo& info, const RunRequest& request, const OnProgress& on_progress = {},
             const OnOutput& on_output = {});

 private:
  Device& device_for(const RunRequest& request);

  std::optional<Device> device_;
  std::string device_description_;
};

}  // namespace cubesim

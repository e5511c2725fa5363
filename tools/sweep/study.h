#pragma once

#include <string>
#include <vector>

#include "cubesim/sim/api/kernel.h"
#include "cubesim/tools/runner/request.h"

namespace cubesim::sweep {

/// What one point sets: parameters of the kernel, `chip`, or profile values such as
/// `chip.l2.bytes`.
using Point = std::vector<Setting>;

/// What every point of a sweep shares.
struct Study {
  Study(KernelInfo kernel, const RunRequest& request);
  /// The run of one point. A final run has data, and writes the files that were asked for.
  void fill(RunRequest& request, const Point& point, bool is_final) const;
  /// The command that repeats a point.
  std::string command(const Point& point) const;

  KernelInfo kernel;
  std::string subject;  // as `cubesim run` takes it
  std::vector<Setting> params, options, chip_overrides, inputs, outputs;
  std::map<std::string, ArrayView> arrays;
};

}  // namespace cubesim::sweep

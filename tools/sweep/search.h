#pragma once

#include "cubesim/tools/sweep/sweep.h"

namespace cubesim::sweep {

/// What `tune` looks through: the values that a kernel offers for its parameters.
struct SearchSpace {
  /// Plans the study's kernel once, to ask it. Parameters that the user gave stay as they are.
  explicit SearchSpace(const Study& study);
  double size() const;

  std::vector<Plan::Tunable> axes;
  std::vector<int> start;  // where the kernel's defaults are, along each axis
};

/// Runs every point of a small space, or of any when it must be `exhaustive`. In a large one it
/// works outward from the fastest points so far, until nothing near them is left or its budget is
/// spent. The budget counts instructions, so the result depends on neither the host nor the jobs.
std::vector<Results::Entry> search(const SearchSpace& space, bool exhaustive, WorkerPool& pool,
                                   const OnProgress& on_progress);

/// Runs these points, numbered in their order.
std::vector<Results::Entry> run_all(const std::vector<Point>& points, WorkerPool& pool,
                                    const OnProgress& on_progress);

}  // namespace cubesim::sweep

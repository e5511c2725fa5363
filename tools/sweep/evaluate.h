#pragma once

#include "cubesim/tools/runner/run.h"
#include "cubesim/tools/sweep/row.h"

namespace cubesim::sweep {

/// The row of a point that has not been run: what was asked for, and no result.
Row blank_row(const Study& study, const Point& point);

/// Runs one point in this process, exactly as `cubesim run` would.
Row evaluate(Runner& runner, const Study& study, const Task& task,
             const std::function<void()>& on_progress);

}  // namespace cubesim::sweep

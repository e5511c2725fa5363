#pragma once

#include <chrono>

#include "cubesim/tools/runner/run.h"

namespace cubesim::cli {

/// One line on standard error, if that is a terminal and the run takes long enough to need it.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(const RunProgress& progress);
  /// For points of a sweep.
  void show(Index done, Index total);

 private:
  using Clock = std::chrono::steady_clock;
  bool is_due(bool at_once);
  void print(const std::string& text, double fraction) const;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_shown_ = start_;
};

}  // namespace cubesim::cli

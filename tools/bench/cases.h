#pragma once

#include <string>
#include <vector>

namespace cubesim::bench {

/// What a case is timed against, on one thread.
struct Baseline {
  enum class Kind { sgemm, add, memcpy, command };
  Kind kind;
  int m = 0, n = 0, k = 0;  // of an sgemm; else m counts floats
  std::string command{};
};

struct Case {
  std::string name;
  /// What follows `cubesim`. A kernel's .cpp file is edited before each run.
  std::string command;
  Baseline baseline;
  /// Commands that make its files, beside those in files/.
  std::vector<std::string> setup{};
};

std::vector<Case> all_cases();

}  // namespace cubesim::bench

#pragma once

#include "cubesim/tools/runner/line_socket.h"
#include "cubesim/tools/runner/request.h"

namespace cubesim::python {

/// What Python gets from a run.
struct Outcome {
  struct Output {
    std::string name;
    Tensor tensor;  // row-major
  };
  std::string report;  // as JSON
  std::string faults;  // as the command prints them
  std::vector<Output> outputs;
};

/// Any number of threads may call it. A kernel from a .cpp file runs in a process of its own, so
/// that whatever it does, the interpreter lives.
Outcome run(const RunRequest& request, const OnWait& on_wait);

}  // namespace cubesim::python

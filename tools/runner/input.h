#pragma once

#include <map>

#include "cubesim/sim/data/tensor_file.h"
#include "cubesim/tools/runner/request.h"

namespace cubesim {

/// A tensor that the user gave, as a file or as an array. What it refuses names the input.
struct GivenInput {
  std::optional<ArrayInfo> peek() const;
  /// Refuses another dtype or shape.
  void check(const TensorSpec& spec) const;
  void read(Tensor& tensor) const;

  Setting source;  // "input 'a'", and the file
  const ArrayView* array = nullptr;
};

/// By name. They point into the request.
std::map<std::string, GivenInput> given_inputs(const RunRequest& request);

}  // namespace cubesim

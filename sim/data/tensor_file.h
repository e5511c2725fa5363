#pragma once

// A `.npy` file holds the logical array; a `.bin` file holds the bytes as they lie in GM.

#include <optional>
#include <string>

#include "cubesim/sim/data/tensor.h"

namespace cubesim {

class OutputFile;

struct ArrayInfo {
  DType dtype;
  Extents shape;
  /// How it lies in GM already. A file can be laid out in any way.
  std::optional<Format> format{};
};

/// Refuses a path that is neither `.npy` nor `.bin`.
bool is_npy_path(const std::string& path);

/// The dtype and shape of a `.npy` file. A `.bin` file does not tell them.
std::optional<ArrayInfo> peek_tensor_file(const std::string& path);
/// Refuses a file of another dtype, shape or size.
void check_tensor_file(const std::string& path, const TensorSpec& spec);
void read_tensor_file(const std::string& path, Tensor& tensor);
void write_tensor_file(OutputFile& file, const Tensor& tensor);

}  // namespace cubesim

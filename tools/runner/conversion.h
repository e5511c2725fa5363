#pragma once

#include "cubesim/sim/config/parameter.h"

namespace cubesim {

struct ConvertOptions final : Parameters {
  ConvertOptions() = default;
  Param<std::string> from{*this, "from", kAuto,
                          "the order of IN: a layout such as zN, or k4m4 or kn4 (default: row)"};
  Param<std::string> to{*this, "to", kAuto, "the same for OUT (default: row)"};
  Param<std::string> format{*this, "format", kAuto, "the same as --to; with --unpack, as --from"};
  Param<bool> unpack{*this, "unpack", false, "--format is the order of IN"};
  Param<DType> dtype{*this, "dtype", kAuto, "of the elements; a .npy file tells it"};
  Param<Index> rows{*this, "rows", kAuto, "of the matrix; a .npy file tells them"};
  Param<Index> cols{*this, "cols", kAuto, "likewise"};
  Param<Index> batch{*this, "batch", 1, "matrices in the file; likewise"};
  Param<std::string> block{*this, "block", kAuto, "ROWSxCOLS of a padding layout (default: 16x16)"};
  Param<Index> vector_len{*this, "vector_len", 4, "of a packed format: 4, 8, 12 or 16"};
  Param<std::string> tiling{*this, "tiling", "none",
                            "of a packed format: steps such as 0:8,1:16:reverse"};
};

/// Reorders the matrices of one file into another, and says what that then holds.
std::string convert_file(const std::string& input, const std::string& output,
                         const ConvertOptions& options);

}  // namespace cubesim

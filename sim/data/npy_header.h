#pragma once

#include <string>

#include "cubesim/sim/data/tensor.h"

namespace cubesim {

class InputFile;

struct NpyHeader {
  DType dtype;
  Extents shape;
  bool fortran_order;
};

/// From a description such as "<f2".
DType parse_numpy_dtype(std::string_view descriptor);

/// Reads up to the data, and checks that exactly the data is left. Versions 1 to 3 are known.
NpyHeader read_npy_header(InputFile& file);
std::string format_npy_header(const NpyHeader& header);

}  // namespace cubesim

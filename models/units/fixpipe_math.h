#pragma once

#include <array>

#include "cubesim/sim/data/convert.h"

namespace cubesim::model {

/// How the fixpipe converts one group of 16 columns.
struct Conversion {
  template <class T>
  using PerColumn = std::array<T, kFractalRows>;

  DType from;
  DType to;
  Overflow overflow;
  bool relu;
  bool scaled;
  float clip;
  PerColumn<float> scale{};
  PerColumn<std::int32_t> offset{};
  PerColumn<std::int32_t> lowest{};  // of an 8-bit result: -128 or 0
  PerColumn<std::int32_t> pre_shift{};
};

/// Converts every `row_step`th row of 16 sums, to dense rows: ReLU, scale, round, offset, saturate.
void convert_sums(std::byte* dst, const std::byte* sums, Index rows, Index row_step,
                  const Conversion& conversion);

}  // namespace cubesim::model

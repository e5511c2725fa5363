#pragma once

#include <string_view>

#include "cubesim/sim/data/tensor.h"

namespace cubesim {

/// Fills a tensor with values that depend only on the seed, the name and their logical position.
/// Floats are uniform in [-1, 1), 8-bit integers cover their range, wider ones that of int16.
void fill_random(Tensor& tensor, std::uint64_t seed, std::string_view name);

}  // namespace cubesim

#pragma once

#include <cstdint>

namespace cubesim {

/// Every size, count and offset. Signed, so that a negative operand can be refused by name.
using Index = std::int64_t;
/// Core clock cycles.
using Cycles = std::int64_t;

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace cubesim

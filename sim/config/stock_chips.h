#pragma once

#include <span>
#include <string_view>

namespace cubesim {

struct StockChip {
  std::string_view name;
  std::string_view yaml;
};

/// The files of configs/chips, built into the library so that they work from any directory.
std::span<const StockChip> stock_chips();

}  // namespace cubesim

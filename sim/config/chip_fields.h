#pragma once

#include <string>
#include <variant>
#include <vector>

#include "cubesim/sim/config/chip.h"

namespace cubesim {

/// One value of a profile.
struct ChipField {
  /// Refuses text of the wrong kind, or outside [min, max].
  void set(std::string_view text) const;

  std::string key;
  std::variant<Index*, double*, bool*, LayoutKind*> value;
  double min = 0;
  double max = 1e6;
  bool power_of_two = false;
  bool may_be_zero = false;
};

/// Every key that a profile must give, bound to the values of `chip`.
std::vector<ChipField> fields_of(Chip& chip);

}  // namespace cubesim

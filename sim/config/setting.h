#pragma once

#include <string>

#include "cubesim/sim/support/error.h"

namespace cubesim {

/// A value as the user wrote it.
struct Setting {
  std::string key;
  std::string value;
  std::string origin{};  // "run.yaml:3", or empty

  /// Runs `action`, adding the origin and the key to whatever it refuses.
  template <class Action>
  auto blame(Action action) const {
    try {
      return action();
    } catch (const RequestError& error) {
      refuse("{}{}: {}", prefix(), key, error.what());
    }
  }
  std::string prefix() const { return origin.empty() ? "" : origin + ": "; }
};

}  // namespace cubesim

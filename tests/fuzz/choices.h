#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "cubesim/sim/support/index.h"

namespace cubesim::fuzz {

/// Reads a fuzzer's bytes as choices. Past their end, each choice is the first.
class Choices {
 public:
  explicit Choices(std::string_view bytes) : rest_(bytes) {}

  bool any_left() const { return !rest_.empty(); }
  Index below(Index count) { return byte() % count; }
  bool flip() { return below(2) == 1; }
  template <class List>
  const auto& among(const List& list) {
    return list[below(std::ssize(list))];
  }
  std::string_view text(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  /// Mostly small, or a multiple of 16; sometimes next to a power of two, of either sign.
  Index number() {
    const Index first = byte();
    if (first < 144) return first % 18;
    if (first < 208) return 16 * (1 + first % 16);
    if (first < 232) return byte();
    const std::uint64_t edge = (std::uint64_t{1} << below(64)) + first % 3 - 1;
    return static_cast<Index>(first < 252 ? edge : -edge);
  }

  double real() {
    if (below(8) > 0) return static_cast<double>(number()) / 4;
    return flip() ? std::numeric_limits<double>::infinity()
                  : std::numeric_limits<double>::quiet_NaN();
  }

 private:
  Index byte() { return any_left() ? static_cast<std::uint8_t>(text(1).front()) : 0; }

  std::string_view rest_;
};

}  // namespace cubesim::fuzz

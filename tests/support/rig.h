#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "cubesim/models/device.h"

namespace cubesim::testing {

/// The first bytes of GM and of each buffer.
struct Memory {
  std::uint8_t* at(Address address) { return &bytes[address.space].at(address.offset); }
  template <class T>
  T get(Address address) {
    T value;
    std::memcpy(&value, at(address), sizeof value);
    return value;
  }
  template <class T>
  void set(Address address, T value) {
    std::memcpy(at(address), &value, sizeof value);
  }
  void copy(Address dst, Address src, Index count) { std::memcpy(at(dst), at(src), count); }
  /// Stores a number, rounded to `dtype`, and returns what it then is.
  float set_number(Address address, DType dtype, float value);

  PerSpace<std::vector<std::uint8_t>> bytes;
};

/// Runs single instructions on one core whose memories start with random bytes. A test writes what
/// it expects into a copy of `memory`, so a stray write anywhere shows too.
class Rig {
 public:
  explicit Rig(const std::string& chip);

  const Chip& chip() const { return device_.chip(); }
  Address gm(Index offset = 0) const { return gm_.address() + offset; }
  /// From `low` to `high`, both included.
  Index pick(Index low, Index high) {
    return low + static_cast<Index>(random_() % (high - low + 1));
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[pick(0, std::ssize(choices) - 1)];
  }
  bool flip() { return pick(0, 1) == 1; }
  /// In [-1, 1), with every mantissa bit in use.
  float fraction() { return static_cast<float>(pick(-(1 << 24), (1 << 24) - 1)) * 0x1p-24F; }

  /// Runs `body` on `memory`, and leaves the result there. It fails on any diagnostic.
  ::testing::AssertionResult run(const std::function<void(Core&)>& body,
                                 CoreMix mix = CoreMix::cube);
  /// The same, and fails unless the result is `expected`.
  ::testing::AssertionResult gives(const Memory& expected, const std::function<void(Core&)>& body,
                                   CoreMix mix = CoreMix::cube);

  Memory memory;

 private:
  Device device_;
  Global gm_;
  std::mt19937_64 random_{1};
};

/// Where element (row, col) of a matrix in fractals of 16 x C0 lies, in bytes. The steps count the
/// fractals to the one below and to the one on the right.
Index fractal_offset(Index row, Index col, DType dtype, Index row_step, Index col_step);

}  // namespace cubesim::testing

#pragma once

// A fixture for small kernels with a known fault, or with none.

#include <gmock/gmock.h>

#include "cubesim/models/device.h"

namespace cubesim::testing {

/// The diagnostics of a launch, as they are printed.
using Messages = std::vector<std::string>;
using Body = std::function<void(Core&)>;

/// A line of the file "k.cpp".
constexpr Where at(int line) { return {"k.cpp", line}; }

/// Matches a message that holds all these parts.
::testing::Matcher<const std::string&> says(std::initializer_list<std::string> parts);
/// Matches the messages of a launch that has this one and no other.
::testing::Matcher<const Messages&> only(std::initializer_list<std::string> parts);
::testing::Matcher<const Messages&> clean();

class CheckBench : public ::testing::Test {
 protected:
  CheckBench() { use_chip("910b2"); }
  /// Starts again, with no tensors.
  void use_chip(const std::string& chip);

  /// Without a value, the tensor is unwritten.
  Global tensor(const std::string& name, DType dtype, Extents shape,
                std::optional<float> value = {});
  std::vector<float> values(const Global& tensor) { return device().read(tensor).values(); }
  Device& device() { return devices_.front(); }

  /// Also expects the same messages and cycles from a timing-only device.
  Messages launch(const Body& body, Grid grid = {});

 private:
  std::vector<Device> devices_;
};

/// Fills the first `fractals` of L0A and of L0B with fp16 ones, and waits until they are there.
void fill_operands(Core& core, Index fractals = 16);
/// An fp16 mmad on the starts of L0A, L0B and L0C.
Mmad product(Index m = 16, Index n = 16, Index k = 16, Start start = Start::zero,
             UnitFlag unit_flag = UnitFlag::off);
/// A fixpipe from the start of L0C to all of a row-major view of at most 16 rows.
Fixpipe sums_to(const Global& dst, UnitFlag unit_flag = UnitFlag::off);

}  // namespace cubesim::testing

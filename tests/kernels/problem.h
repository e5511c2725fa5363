#pragma once

// What the tests of stock kernels share.

#include <random>

#include "cubesim/models/device.h"
#include "cubesim/sim/data/random.h"
#include "cubesim/sim/support/text.h"

namespace cubesim::testing {

inline std::string faults(const Report& report) {
  return report.ok() ? "" : to_string(report.diagnostics[0]);
}

/// `params` reads "m=512 n=512".
inline std::unique_ptr<Kernel> kernel_with(const std::string& name, const std::string& params) {
  auto kernel = find_kernel(name).create();
  for (const std::string_view entry : split(trim(params), ' ')) {
    const auto parts = split(entry, '=');
    kernel->set({std::string(parts.at(0)), std::string(parts.at(1))});
  }
  return kernel;
}

/// A kernel with random inputs, whose tensors a test can change before and after the launch.
class Problem {
 public:
  Problem(const std::string& kernel, const std::string& chip, const std::string& params,
          int threads = 1)
      : device_(load_chip(chip), {.threads = threads}),
        kernel_(kernel_with(kernel, params)),
        plan_(kernel_->make_plan(device_.chip(), {})) {
    for (const Plan::Operand& operand : plan_.operands()) {
      if (operand.role == GmRegion::Role::workspace) continue;
      tensors_[operand.name] = device_.allocate(operand.name, operand.spec);
      if (operand.role != GmRegion::Role::input) continue;
      fill_random(edit(operand.name), 7, operand.name);
      if (operand.generate) operand.generate(edit(operand.name));
    }
  }

  Tensor& edit(const std::string& name) { return device_.write(tensors_.at(name)); }
  const Tensor& operator[](const std::string& name) { return device_.read(tensors_.at(name)); }
  Report launch(const LaunchOptions& options = {}) {
    return device_.launch(*kernel_, plan_, tensors_, options);
  }
  Report verify(Report report = {}) {
    device_.verify(*kernel_, report);
    return report;
  }
  Report run() { return verify(launch()); }

 private:
  Device device_;
  std::unique_ptr<Kernel> kernel_;
  Plan plan_;
  Device::Bindings tensors_;
};

class SeededDice {
 public:
  Index pick(Index low, Index high) {
    return low + static_cast<Index>(random_() % (high - low + 1));
  }
  bool one_in(Index count) { return pick(1, count) == 1; }
  template <class Words>
  std::string any_of(const Words& words) {
    return words[pick(0, std::ssize(words) - 1)];
  }

 private:
  std::mt19937_64 random_{5};
};

}  // namespace cubesim::testing

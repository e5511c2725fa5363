#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "cubesim/models/launch_options.h"
#include "cubesim/sim/api/kernel.h"
#include "cubesim/sim/trace/report.h"

namespace cubesim {

class MainMemory;

/// A chip that a host program holds: it allocates tensors, launches kernels on them, and reads the
/// results. Tensors and the contents of L2 last from one launch to the next.
///
/// A kernel's faults come back in the Report. A bad request throws RequestError.
class Device {
 public:
  struct Options {
    /// Moves no data and holds none. The cycles and the checks are the same.
    bool timing_only = false;
    /// Host threads for the arithmetic; 0 for all. The bytes are the same with any number.
    int threads = 0;
    /// Makes a model to use in place of the stock HBM; see models/memory/main_memory.h.
    std::function<std::unique_ptr<MainMemory>()> main_memory{};
  };
  /// The device's tensors, under the names that a kernel gives its inputs and outputs.
  using Bindings = std::map<std::string, Global, std::less<>>;

  explicit Device(std::string_view chip = kDefaultChip) : Device(load_chip(std::string(chip))) {}
  explicit Device(Chip chip) : Device(std::move(chip), Options{}) {}
  Device(Chip chip, Options options);
  Device(Device&&) noexcept;
  Device& operator=(Device&&) noexcept;
  ~Device();

  const Chip& chip() const;

  /// A tensor that nothing has written yet.
  Global allocate(std::string name, TensorSpec spec);
  /// The same, for data that kernels only read and may branch on, such as an index. It has its
  /// bytes even when only timing is simulated.
  Global allocate_control(std::string name, TensorSpec spec);
  /// All of a plan's inputs and outputs. The inputs count as written, and hold zeros unless the
  /// plan knows their contents.
  Bindings allocate(const Plan& plan);
  /// Frees every tensor and empties L2, but keeps the chip, which is slow to elaborate.
  void reset();
  /// The host's access to a tensor. After write(), all of it counts as written.
  Tensor& write(const Global& tensor);
  const Tensor& read(const Global& tensor);
  /// Counts a tensor as written, as a timing-only device needs for its inputs.
  void mark_written(const Global& tensor);
  void flush_l2();

  /// Runs `body` on each core of each block. It may use any tensor of this device.
  Report launch(Grid grid, const std::function<void(Core&)>& body,
                const LaunchOptions& options = {});
  /// Runs a kernel. Shapes and dtypes that its parameters leave open come from the bound inputs.
  Report launch(Kernel& kernel, const Bindings& bindings, const LaunchOptions& options = {});
  /// The same, for a caller that made the plan in order to allocate the tensors.
  Report launch(const Kernel& kernel, const Plan& plan, const Bindings& bindings,
                const LaunchOptions& options = {});
  /// Compares the last launch's outputs with its kernel's reference, and notes that in its report.
  void verify(const Kernel& kernel, Report& report);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cubesim

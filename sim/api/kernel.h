#pragma once

// The one header that a kernel includes.

#include <memory>

#include "cubesim/sim/api/channel.h"
#include "cubesim/sim/api/plan.h"
#include "cubesim/sim/api/ring.h"
#include "cubesim/sim/api/vector_ops.h"
#include "cubesim/sim/api/verifier.h"
#include "cubesim/sim/data/host_gemm.h"
#include "cubesim/sim/data/vec_tile.h"

namespace cubesim {

/// A kernel: parameters as members, a plan made on the host, a body that runs on each core, and a
/// reference to compare with.
class Kernel : public Parameters {
 public:
  explicit Kernel(CoreMix mix = CoreMix::cube) : mix_(mix) {}
  virtual ~Kernel() = default;

  /// Chooses the automatic parameters, refuses bad ones, and declares the tensors.
  virtual void plan(Plan& plan) = 0;
  /// Runs once on each core of each block.
  virtual void run(Core& core) const = 0;
  /// Compares the outputs with an independent reference. Without one, nothing is verified.
  virtual void verify(Verifier& /*verifier*/) const {}

  /// Which cores a block runs on. Override it if that depends on a parameter.
  virtual CoreMix mix() const { return mix_; }

  /// Checks `cores` against the chip, and calls plan().
  Plan make_plan(const Chip& chip, Plan::Given given, InputSource source = {});

  Param<Index> cores{*this, "cores", kAuto, "cores to launch on (default: all)"};

 private:
  CoreMix mix_;
};

struct KernelInfo {
  std::string name;
  std::string summary;
  std::unique_ptr<Kernel> (*create)();
};

/// The kernels that are linked in or loaded, in the order of their registration.
const std::vector<KernelInfo>& registered_kernels();
/// Refuses an unknown name.
KernelInfo find_kernel(std::string_view name);
bool register_kernel(KernelInfo info) noexcept;
/// Those that `load` registers, which are kept out of the list above.
std::vector<KernelInfo> kernels_registered_by(const std::function<void()>& load);

}  // namespace cubesim

/// Registers a subclass of Kernel.
#define CUBESIM_KERNEL(Class, name, summary)                                                  \
  [[maybe_unused]] static const bool kRegistered##Class =                                     \
      ::cubesim::register_kernel({name, summary, []() -> std::unique_ptr<::cubesim::Kernel> { \
                                    return std::make_unique<Class>();                         \
                                  }})

#include "cubesim/sim/api/kernel.h"

#include "cubesim/sim/support/text.h"

namespace cubesim {
namespace {

std::vector<KernelInfo>& registry() {
  static std::vector<KernelInfo> kernels;
  return kernels;
}

thread_local std::vector<KernelInfo>* diverted_to = nullptr;

}  // namespace

Plan Kernel::make_plan(const Chip& chip, Plan::Given given, InputSource source) {
  const bool on_vectors = mix() == CoreMix::vector;
  const Index available = on_vectors ? chip.vector_cores() : chip.cube_cores;
  cores.default_to(available);
  Plan result(chip, std::move(given), std::move(source));
  const auto check_cores = [&] {
    if (cores <= available) return;
    refuse("cores is {}, but {} has {} {} cores", *cores, chip.name, available,
           on_vectors ? "vector" : "cube");
  };
  check_cores();
  plan(result);
  check_cores();
  if (result.blocks == 0) result.blocks = cores;
  return result;
}

const std::vector<KernelInfo>& registered_kernels() { return registry(); }

KernelInfo find_kernel(std::string_view name) {
  std::vector<std::string> names;
  for (const KernelInfo& kernel : registry()) names.push_back(kernel.name);
  return registry()[find_name("kernel", name, names)];
}

std::vector<KernelInfo> kernels_registered_by(const std::function<void()>& load) {
  std::vector<KernelInfo> kernels;
  diverted_to = &kernels;
  load();
  diverted_to = nullptr;
  return kernels;
}

bool register_kernel(KernelInfo info) noexcept {
  (diverted_to != nullptr ? *diverted_to : registry()).push_back(std::move(info));
  return true;
}

}  // namespace cubesim

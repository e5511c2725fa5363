#include "cubesim/models/memory/global_memory.h"

#include "cubesim/sim/support/text.h"

namespace cubesim::model {

GlobalMemory::Allocation& GlobalMemory::Allocation::ready() {
  if (std::exchange(fresh, false) && tensor) tensor->poison();
  return *this;
}

Global GlobalMemory::allocate(std::string name, TensorSpec spec, bool is_control) {
  const Index bytes = spec.bytes();
  const Index base = round_up(end(), chip_.l2.line_bytes);
  if ((base + bytes) / ranks_ > chip_.hbm.bytes) {
    refuse("with '{}', the tensors need {} B, and the HBM of {} has {} B", name, base + bytes,
           chip_.name, chip_.hbm.bytes);
  }
  if (holds_data_ && base + bytes > host_memory_bytes()) {
    refuse("with '{}', the tensors need {}, and this host has {}; simulate timing only", name,
           format_bytes(base + bytes), format_bytes(host_memory_bytes()));
  }
  std::optional<Tensor> tensor;
  if (holds_data_ || is_control) tensor.emplace(spec);
  std::byte* data = tensor ? tensor->data() : nullptr;
  allocations_.push_back(
      {{std::move(name), spec, GmRegion::Role::output, base, bytes, data, is_control},
       std::move(tensor),
       GmShadow(bytes)});
  return {static_cast<int>(count()), spec.format, spec.matrix()};
}

Index GlobalMemory::end() const {
  return allocations_.empty() ? 0
                              : allocations_.back().region.base + allocations_.back().region.bytes;
}

GlobalMemory::Allocation& GlobalMemory::operator[](Index region) {
  if (region < 1 || region > count()) refuse("that Global is not a tensor of this device");
  return allocations_[region - 1];
}

Tensor& GlobalMemory::tensor(Index region) {
  Allocation& allocation = (*this)[region];
  if (!allocation.tensor)
    refuse("'{}' has no bytes, since only timing is simulated", allocation.region.name);
  return *allocation.tensor;
}

}  // namespace cubesim::model

#pragma once

#include <deque>
#include <optional>

#include "cubesim/sim/api/global.h"
#include "cubesim/sim/check/shadow.h"
#include "cubesim/sim/isa/inspector.h"

namespace cubesim::model {

/// The contents of GM: a device's tensors, one after another in the physical address space.
class GlobalMemory {
 public:
  struct Allocation {
    GmRegion region;
    std::optional<Tensor> tensor;  // unless only timing is simulated
    GmShadow shadow;
    bool fresh = true;  // its bytes have been neither written nor poisoned

    /// Poisons it at the last moment, so that inputs never pay for that.
    Allocation& ready();
    /// Makes it unwritten again.
    void forget() {
      shadow = GmShadow(region.bytes);
      fresh = true;
    }
  };

  GlobalMemory(const Chip& chip, bool holds_data) : chip_(chip), holds_data_(holds_data) {}

  /// Refuses more than the chip's HBM, or the host's memory, can hold.
  Global allocate(std::string name, TensorSpec spec, bool is_control);
  /// Makes room for tensors that are spread over this many chips.
  void span(Index ranks) { ranks_ = std::max(ranks_, ranks); }
  void clear() {
    allocations_.clear();
    ranks_ = 1;
  }
  Index count() const { return std::ssize(allocations_); }
  /// The end of the used addresses.
  Index end() const;

  /// By region, from 1.
  Allocation& operator[](Index region);
  /// Refuses when only timing is simulated.
  Tensor& tensor(Index region);

 private:
  const Chip& chip_;
  bool holds_data_;
  Index ranks_ = 1;
  std::deque<Allocation> allocations_;
};

}  // namespace cubesim::model

#pragma once

#include <cstring>
#include <systemc>

#include "cubesim/sim/support/pages.h"

namespace cubesim::model {

/// One on-core memory: L1, L0A, L0B, L0C, UB, BT or FB. Its bytes start as 0xFF, a NaN in every
/// float type. They are allocated and poisoned only as far as a launch reaches.
class Buffer : public sc_core::sc_module {
 public:
  Buffer(const sc_core::sc_module_name& name, Index capacity)
      : sc_module(name), capacity_(capacity) {}

  void begin_launch() { used_ = poisoned_ = 0; }
  /// Notes that an instruction touches the bytes below `end`.
  void reach(Index end) { used_ = std::max(used_, end); }
  Index used() const { return used_; }

  /// The bytes, valid as far as they have been reached.
  std::byte* bytes() { return bytes_below(used_); }
  const std::byte* all_bytes() { return bytes_below(capacity_); }

 private:
  std::byte* bytes_below(Index end) {
    if (poisoned_ < end) {
      if (memory_.data() == nullptr) memory_ = Pages(capacity_, Pages::Use::dense);
      std::memset(memory_.data() + poisoned_, 0xFF, end - poisoned_);
      poisoned_ = end;
    }
    return memory_.data();
  }

  Index capacity_;
  Index used_ = 0;
  Index poisoned_ = 0;
  Pages memory_;
};

}  // namespace cubesim::model

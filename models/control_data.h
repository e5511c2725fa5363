#pragma once

#include "cubesim/models/units/unit.h"
#include "cubesim/sim/check/shadow.h"

namespace cubesim::model {

/// Which bytes of one core's UB hold real values while only timing is simulated: those that were
/// copied from control tensors, or written by the scalar unit. A kernel may branch on these alone.
class ControlData {
 public:
  void reset(Index ub_bytes) {
    known_.reset(ub_bytes);
    any_known_ = false;
  }

  /// Whether the values that a footprint reads exist.
  bool knows(const Footprint& footprint, const std::vector<GmRegion>& tensors) const {
    return std::ranges::all_of(footprint, [&](const Access& access) {
      if (access.writes()) return true;
      return access.space == GM ? tensors[access.region].is_control
                                : any_known_ && access.space == UB && known_.defined(access.range);
    });
  }

  /// Notes whether what a footprint writes to UB is real.
  void note(const Footprint& footprint, bool real) {
    any_known_ |= real;
    if (!any_known_) return;
    for (const Access& access : footprint) {
      if (access.space == UB && access.writes()) known_.set(access.range, real);
    }
  }

 private:
  Shadow known_;
  bool any_known_ = false;
};

}  // namespace cubesim::model

#pragma once

#include <optional>
#include <vector>

#include "cubesim/sim/check/clock.h"
#include "cubesim/sim/isa/inspector.h"
#include "cubesim/sim/support/error.h"

namespace cubesim::model {

/// The full/empty bits of L0C. An mmad fills its fractals one after another and the fixpipe drains
/// them likewise, so each can run on the other's heels.
///
/// The manual has a bit for each 512 B. Here the two halves of a fractal share one (assumed): the
/// vendor's kernels drain an mmad of 16 rows with a fixpipe of fewer.
class UnitFlags {
 public:
  /// The earliest that an instruction can start, and that it can leave its pipe.
  struct Window {
    Cycles start = 0;
    Cycles free = 0;
    Serial first_by = 0;  // the instructions that turned those fractals
    Serial last_by = 0;
  };
  struct FullFractal {
    Index address;
    Where filled_by;
  };

  void reset(Index l0c_bytes);
  /// Nothing while any of the footprint's fractals is not yet `full`, or not yet empty.
  std::optional<Window> wait_until(bool full, const Footprint& footprint, Cycles ready) const;
  /// Turns the footprint's fractals, at times spread evenly from `start` to `end`.
  void turn(bool full, const Footprint& footprint, Cycles start, Cycles end, Where where,
            Serial by);

  Index full_count() const { return full_count_; }
  std::optional<FullFractal> first_full() const;

 private:
  struct Fractal {
    Cycles since = 0;
    bool full = false;
    Serial turned_by = 0;
    Where filled_by{"", 0};
  };

  Index l0c_bytes_ = 0;
  std::vector<Fractal> fractals_;  // empty until the first is filled
  Index full_count_ = 0;
  Cycles last_turn_ = 0;
};

}  // namespace cubesim::model

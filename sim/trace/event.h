#pragma once

#include "cubesim/sim/check/diagnostic.h"
#include "cubesim/sim/isa/inspector.h"
#include "cubesim/sim/isa/instruction.h"

namespace cubesim {

/// One instruction, once its times are known.
struct Event {
  CoreId core;
  Pipe pipe;
  const Instruction& instruction;
  const Footprint& footprint;
  Cycles start;
  Cycles end;  // when its results are in place; the pipe's next instruction may start sooner
};

/// Watches a launch. Events of one pipe come in order; those of different pipes do not.
class Observer {
 public:
  virtual void record(const Event& event) = 0;

 protected:
  ~Observer() = default;
};

}  // namespace cubesim

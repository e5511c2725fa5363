#pragma once

#include "cubesim/sim/check/clock.h"
#include "cubesim/sim/isa/inspector.h"

namespace cubesim {

/// What the race checker needs to know of an instruction.
struct Actor {
  const char* file;
  int line;
  Serial serial;
  Pipe pipe;
  std::uint8_t op;  // its Instruction::code()
  UnitFlag unit_flag;
  bool is_long_mmad;  // long enough to finish before the next mmad catches up

  Where where() const { return {file, line}; }
};

/// A past access.
struct Touch {
  Access access;
  Actor actor;
};

/// A past access to GM, which other cores can see.
struct GmTouch : Touch {
  int core;  // its position among all cores of the launch
  Index block;
};

}  // namespace cubesim

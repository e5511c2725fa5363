#pragma once

#include "cubesim/sim/check/clock.h"
#include "cubesim/sim/check/diagnostic.h"
#include "cubesim/sim/isa/inspector.h"
#include "cubesim/sim/isa/instruction.h"

namespace cubesim {

/// An instruction that another one had to follow: a set, or the other side of a unit flag.
struct Cause {
  CoreId core{};
  Pipe pipe = Pipe::S;
  Serial serial = 0;  // 0 for none
  Cycles start = 0;   // of a set
  Cycles until = 0;   // when it let the other go on
};

/// What made an instruction slower than its bytes or repeats alone would have.
struct Losses {
  Cycles stalled = 0;  // before it left its pipe, waiting for memory
  Cycles wasted = 0;   // on bank conflicts, or on short or misaligned bursts
  Index hbm_bytes = 0;
  Index refetched_bytes = 0;  // those of them that L2 had held earlier in the launch
};

/// One instruction, once its times are known.
struct Event {
  CoreId core;
  Pipe pipe;
  const Instruction& instruction;
  const Footprint& footprint;
  Cycles start;
  Cycles free;  // when the pipe's next instruction may start
  Cycles end;   // when its results are in place
  Serial serial;
  /// If the pipe waited for it to be issued: the instruction that had last held up the scalar unit,
  /// or 0 for none since the block began. Otherwise -1.
  Serial issued_after;
  Cause after;
  Losses losses;
  const std::vector<std::string>& tile_names;  // by an access's region, on the core
  const std::vector<GmRegion>& tensors;        // likewise, in GM
};

/// One core's run of the kernel.
struct BlockRun {
  Index index = 0;
  Cycles start = 0;
  Cycles end = 0;
  Cycles issuing = 0;  // the scalar unit's time to issue its instructions
};

/// Watches a launch. Events of one pipe come in order; those of different pipes do not.
class Observer {
 public:
  virtual void begin_launch(Index /*ranks*/) {}
  virtual void record(const Event& event) = 0;
  virtual void end_block(CoreId /*core*/, const BlockRun& /*block*/) {}

 protected:
  ~Observer() = default;
};

}  // namespace cubesim

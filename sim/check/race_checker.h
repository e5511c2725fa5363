#pragma once

#include "cubesim/sim/check/scope.h"
#include "cubesim/sim/check/touch_log.h"

namespace cubesim {

/// Finds accesses of one core that nothing orders, whatever this run's timing was.
///
/// Instructions may come in any order that respects their pipes and flags. Each pipe has a vector
/// clock; an access is compared only with those that its clock does not cover.
class RaceChecker {
 public:
  void begin_block(CheckScope& scope, int core, Index block);

  /// `target` checks the core whose buffer the instruction writes: mostly this one.
  void check(const Actor& actor, const Footprint& footprint, Cycles cycle, RaceChecker& target);

  /// What a flag that `pipe` sets, as instruction `serial`, tells its waiter.
  void release(Pipe pipe, Serial serial, Clock& flag) const {
    const Clock& own = clocks_[pipe];
    flag.local = own.local;
    if (flag.remote != own.remote) [[unlikely]]
      flag.remote = own.remote;
    flag.local[pipe] = serial;
  }
  void acquire(Pipe pipe, const Clock& flag) { clocks_[pipe].join(flag); }
  void barrier(Pipe pipe, Serial serial) { clocks_[pipe].local[pipe] = serial; }
  const Clock& clock(Pipe pipe) const { return clocks_[pipe]; }

  /// The same, for flags between cores.
  Snapshot release_to_cores(Pipe pipe, Serial serial) const;
  void acquire_from_cores(Pipe pipe, const Snapshot& flag);

 private:
  // The reads, or the writes, of one buffer.
  struct Touches {
    unsigned pipes = 0;  // a bit for each that has any
    PipeClock newest{};
    PerPipe<TouchLog> logs;
  };
  struct Buffer {
    Touches reads;
    Touches writes;
  };

  // What the unit flag has handed over of one fractal of L0C.
  struct Fractal {
    Serial filled = 0;   // by the last final mmad
    Serial drained = 0;  // by the last final fixpipe
    Clock before_filling;
  };

  // Another core's writes to this one's L1 or UB.
  struct Visitor {
    int core;
    Space space;
    Pipe pipe;
    TouchLog writes;
  };

  void follow_filling(const Footprint& footprint);
  void hand_over(const Actor& actor, const Footprint& footprint);
  bool was_handed_over(const Touch& earlier, const Range& range) const;
  void check_buffer(const Actor& actor, const Access& access, Cycles cycle, RaceChecker& owner);
  void check_visitors(const Actor& actor, const Access& access, Cycles cycle, RaceChecker& owner);
  void check_pair(const Touch& earlier, int core, const Touch& later, Cycles cycle);
  TouchLog& visits_by(int core, const Access& access, Pipe pipe);
  const PipeClock& finished_on(int core, Pipe pipe) const;
  void remember_gm(const Actor& actor, const Access& access);
  void check_gm(const Actor& actor, const Access& access, Cycles cycle);
  bool ordered_in_l0c(const Touch& earlier, const Actor& later, const Range& range) const;
  bool ordered_before(const GmTouch& earlier, Pipe pipe) const;
  void report(const GmTouch& earlier, const GmTouch& later, Cycles cycle);

  CheckScope* scope_ = nullptr;
  int core_ = 0;
  Index block_ = 0;
  PerPipe<Clock> clocks_{};
  PerSpace<Buffer> buffers_{};
  std::vector<Visitor> visitors_;
  std::vector<Fractal> fractals_;  // empty until the first is filled
  std::vector<Where> reported_;    // the lines that the instruction in hand races with
  std::vector<const GmTouch*> found_;
};

}  // namespace cubesim

#pragma once

#include <memory>

#include "cubesim/models/core.h"
#include "cubesim/models/memory/main_memory.h"
#include "cubesim/sim/trace/report.h"

namespace cubesim::model {

/// The chip: cores, L2, main memory, and the scheduler that hands blocks to cores. It is elaborated
/// once, with as many cores as are asked for, and serves one launch after another.
class ChipModule : public sc_core::sc_module {
 public:
  struct Size {
    Index cubes = 0;
    Index vectors = 0;
  };
  using MemoryFactory = std::function<std::unique_ptr<MainMemory>()>;

  ChipModule(const sc_core::sc_module_name& name, const Chip& chip, Size size, L2Lines& lines,
             const MemoryFactory& main_memory);

  /// The cores that a grid runs on.
  static Size size_for(const Grid& grid);
  bool holds(Size size) const {
    return size.cubes <= std::ssize(cubes_) && size.vectors <= std::ssize(vectors_);
  }

  /// With `threads` at 0, only timing is simulated.
  Report run(Launch& launch, int threads);

 private:
  // The cores that run one block.
  struct Slot {
    std::vector<CoreModule*> cores;
    std::size_t running = 0;
    Cycles end = 0;
    bool has_started = false;
  };

  void assign_cores(const Grid& grid);
  Cycles dispatch_after(Cycles now);
  void start_block(int slot, Cycles now);
  void report_deadlock();
  Report summarise() const;

  const Chip& chip_;
  Timebase time_;
  std::unique_ptr<MainMemory> memory_;
  L2 l2_;
  FlagExchange exchange_;
  Agenda<int> free_slots_;
  std::vector<std::unique_ptr<CoreModule>> cubes_;
  std::vector<std::unique_ptr<CoreModule>> vectors_;

  Launch* launch_ = nullptr;
  std::vector<CoreModule*> cores_;  // of the launch: cube cores, then vector cores
  std::vector<Slot> slots_;
  Index next_block_ = 0;
  double dispatched_at_ = 0;  // the last block
};

}  // namespace cubesim::model

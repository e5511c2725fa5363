#pragma once

#include <memory>

#include "cubesim/models/core.h"
#include "cubesim/models/links.h"
#include "cubesim/models/memory/main_memory.h"

namespace cubesim::model {

/// A chip: cores, L2, main memory, and the scheduler that hands blocks to cores.
class ChipModule : public sc_core::sc_module {
 public:
  struct Size {
    Index cubes = 0;
    Index vectors = 0;
  };
  using MemoryFactory = std::function<std::unique_ptr<MainMemory>()>;

  struct Surroundings {
    const Timebase& time;
    FlagExchange& exchange;
    Links& links;
    L2Lines& lines;
    const MemoryFactory& main_memory;
  };

  ChipModule(const sc_core::sc_module_name& name, const Chip& chip, int rank, Size size,
             const Surroundings& around);

  /// The cores that a grid runs on.
  static Size size_for(const Grid& grid);
  bool holds(Size size) const {
    return size.cubes <= std::ssize(cubes_) && size.vectors <= std::ssize(vectors_);
  }

  /// Schedules its blocks, and appends the cores that they run on: cube cores, then vector cores.
  void begin_launch(Launch& launch, std::vector<CoreModule*>& cores);
  Cycles end() const { return std::ranges::max(slots_, {}, &Slot::end).end; }
  const L2::Statistics& traffic() const { return l2_.statistics; }

 private:
  // The cores that run one block.
  struct Slot {
    std::vector<CoreModule*> cores;
    std::size_t running = 0;
    Cycles end = 0;
    bool has_started = false;
  };

  Cycles dispatch_after(Cycles now);
  void start_block(int slot, Cycles now);

  const Chip& chip_;
  std::unique_ptr<MainMemory> memory_;
  L2 l2_;
  Agenda<int> free_slots_;
  std::vector<std::unique_ptr<CoreModule>> cubes_;
  std::vector<std::unique_ptr<CoreModule>> vectors_;

  Launch* launch_ = nullptr;
  std::vector<Slot> slots_;
  Index next_block_ = 0;
  double dispatched_at_ = 0;  // the last block
};

}  // namespace cubesim::model

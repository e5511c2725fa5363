#pragma once

#include "cubesim/sim/trace/event.h"
#include "cubesim/sim/trace/trace.h"

namespace cubesim::trace {

/// All that an event's Operation depends on, so that one is described once and then looked up.
struct OperationKey {
  OperationKey(const Event& event, Index sector_bytes);
  bool operator==(const OperationKey&) const = default;

  struct Hash {
    std::size_t operator()(const OperationKey& key) const;
  };

  const char* file;
  std::int32_t line;
  std::uint32_t code;
  std::uint64_t operands = 0;  // a digest
};

Operation describe(const Event& event, Index sector_bytes);
/// Widens `tiles` to hold the bytes that the event touches on its core.
void note_tiles(const Event& event, std::vector<TileUse>& tiles);

/// Counts what an mmad or a vector instruction computes.
void add_arithmetic(Trace& trace, const Event& event, const Chip& chip);

/// What an instruction of this name does in its pipe.
Operation::Kind kind_of(std::string_view name, Index bytes);

}  // namespace cubesim::trace

#pragma once

#include <span>

#include "cubesim/sim/config/chip.h"
#include "cubesim/sim/isa/vector.h"

namespace cubesim::model {

/// The blocks of UB that an instruction reads or writes in each repeat.
struct BlockStream {
  BlockStream() = default;
  /// The blocks that hold the first `lanes` lanes.
  BlockStream(const Strided& operand, DType dtype, Index lanes)
      : first(operand.address.offset / kBlockBytes),
        stride(operand.block_stride),
        repeat_stride(operand.repeat_stride),
        count(operand.block_stride == 0 ? 1 : blocks_for(lanes, dtype)) {}

  bool operator==(const BlockStream&) const = default;

  Index first = 0;
  Index stride = 0;
  Index repeat_stride = 0;
  Index count = 0;
};

/// The cycles that `repeats` take when each needs `alone` cycles, or as many as its accesses need
/// to take turns at the banks. A repeat's writes meet the reads of the next.
double cycles_at_banks(const Chip& chip, std::span<const BlockStream> reads,
                       std::span<const BlockStream> writes, Index repeats, double alone);

}  // namespace cubesim::model

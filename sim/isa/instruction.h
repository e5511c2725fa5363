#pragma once

#include <variant>

#include "cubesim/sim/isa/copies.h"
#include "cubesim/sim/isa/fixpipe.h"
#include "cubesim/sim/isa/loads.h"
#include "cubesim/sim/isa/mmad.h"
#include "cubesim/sim/isa/scalar.h"
#include "cubesim/sim/isa/shuffles.h"
#include "cubesim/sim/isa/sync.h"
#include "cubesim/sim/isa/vector.h"
#include "cubesim/sim/support/error.h"

namespace cubesim {

using Op =
    std::variant<SetFlag, WaitFlag, Barrier, BarrierAll, CrossSet, CrossWait, SetModes, BlockCopy,
                 PaddedCopy, NdToNz, Fill, LoadBias, LoadQuant, Load2d, Load2dV2, LoadTransposed,
                 Img2col, Mmad, Fixpipe, SetMask, VectorOp, Cast, Compare, Select, Reduce, Gather,
                 Broadcast, Transpose, ScatterTranspose, ScalarRead, ScalarWrite>;

/// The name that goes with an Instruction::code().
std::string_view op_name(std::size_t code);

struct Instruction {
  /// Its position in Op; the elementwise operations follow, since each has its own name.
  std::size_t code() const {
    const auto* vector = std::get_if<VectorOp>(&op);
    return vector == nullptr ? op.index()
                             : std::variant_size_v<Op> + static_cast<std::size_t>(vector->op);
  }
  std::string_view name() const { return op_name(code()); }

  Op op;
  Modes modes;
  Where where;
};

/// An instruction that only moves bytes, as move() describes.
template <class T>
concept Move = requires(const T& op, const Ends& ends) {
  move(op, ends);
};

/// A vector instruction that works on the lanes of the mask.
template <class T>
concept Masked = requires(const T& op) {
  op.repeats + op.mask.count;
};

/// An instruction that touches memory.
template <class T>
concept Work = Move<T> || Masked<T> || std::is_same_v<T, Mmad> || std::is_same_v<T, Fixpipe> ||
    std::is_same_v<T, ScalarRead>;

}  // namespace cubesim

#pragma once

#include <variant>

#include "cubesim/sim/isa/copies.h"
#include "cubesim/sim/isa/fixpipe.h"
#include "cubesim/sim/isa/loads.h"
#include "cubesim/sim/isa/mmad.h"
#include "cubesim/sim/isa/sync.h"
#include "cubesim/sim/support/error.h"

namespace cubesim {

using Op = std::variant<SetFlag, WaitFlag, Barrier, BarrierAll, CrossSet, CrossWait, SetModes,
                        BlockCopy, PaddedCopy, NdToNz, Fill, LoadBias, LoadQuant, Load2d, Load2dV2,
                        LoadTransposed, Img2col, Mmad, Fixpipe>;

/// The name of the instruction at this position of Op.
constexpr std::string_view op_name(std::size_t index) {
  constexpr auto kNames = []<class... Ops>(std::type_identity<std::variant<Ops...>>) {
    return std::array{Ops::kName...};
  }(std::type_identity<Op>{});
  return kNames.at(index);
}

struct Instruction {
  std::string_view name() const { return op_name(op.index()); }

  Op op;
  Modes modes;
  Where where;
};

/// An instruction that only moves bytes, as move() describes.
template <class T>
concept Move = requires(const T& op, const Ends& ends) {
  move(op, ends);
};

/// An instruction that touches memory.
template <class T>
concept Work = Move<T> || std::is_same_v<T, Mmad> || std::is_same_v<T, Fixpipe>;

}  // namespace cubesim

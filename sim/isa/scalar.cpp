#include "cubesim/sim/isa/scalar.h"

#include <cstring>

#include "cubesim/sim/isa/inspector.h"

namespace cubesim {

void inspect(const ScalarRead& op, Inspector& rules) {
  rules.operand("src", op.src, op.src.space == GM ? GM : UB, size_of(op.dtype));
  rules.reads(op.src, size_of(op.dtype));
}

void inspect(const ScalarWrite& op, Inspector& rules) {
  rules.operand("dst", op.dst, op.dst.space == GM ? GM : UB, size_of(op.dtype));
  rules.modes.atomic = Atomic::none;  // The mode is for the transfer engines.
  rules.writes(op.dst, size_of(op.dtype));
}

void move(const ScalarWrite& op, const Ends& ends) {
  std::memcpy(ends.dst + op.dst.offset, &op.bits, size_of(op.dtype));
}

}  // namespace cubesim

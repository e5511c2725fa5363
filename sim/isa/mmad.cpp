#include "cubesim/sim/isa/mmad.h"

#include "cubesim/sim/isa/inspector.h"

namespace cubesim {

Index Mmad::a_offset(const Chip& chip, Index row, Index block) const {
  if (is_gemv()) return block * kBlockBytes;
  if (chip.cube.l0a_layout == LayoutKind::zN) {
    return block * row_fractals() * kFractalBytes + row * kBlockBytes;
  }
  const Index across = k_padded_to_16 ? blocks_for(round_up(k, 16), dtype) : k_blocks();
  return (row / kFractalRows * across + block) * kFractalBytes + row % kFractalRows * kBlockBytes;
}

void inspect(const Mmad& op, Inspector& rules) {
  const Chip& chip = rules.chip;
  rules.operand("c", op.c, L0C);
  rules.operand("a", op.a, L0A);
  rules.operand("b", op.b, L0B);
  rules.field("m", op.m, Mmad::kMaxExtent);
  rules.field("n", op.n, Mmad::kMaxExtent);
  rules.field("k", op.k, Mmad::kMaxExtent);
  if (chip.k_per_cycle(op.dtype, rules.modes.hf32 != Hf32::off) == 0) {
    illegal("the cube of {} cannot multiply {}", chip.name, name(op.dtype));
  }
  if (op.disable_gemv && !chip.cube.gemv_optional) {
    illegal("{} cannot disable GEMV; pass m = 16 for one row in fractals", chip.name);
  }
  if (op.m * op.n * op.k == 0) return;

  if (op.is_gemv()) {
    rules.reads(op.a, op.k * size_of(op.dtype));
  } else if (op.k_padded_to_16 && chip.cube.l0a_layout == LayoutKind::zZ) {
    rules.reads(op.a, op.k_blocks() * kFractalBytes, op.row_fractals(),
                op.a_offset(chip, kFractalRows, 0));
  } else {
    rules.reads(op.a, op.row_fractals() * op.k_blocks() * kFractalBytes);
  }
  rules.reads(op.b, op.col_fractals() * op.k_blocks() * kFractalBytes);
  if (op.start == Start::bias) {
    rules.operand("bias", op.bias, BT);
    rules.reads(op.bias, op.col_fractals() * kSumRowBytes);
  }
  // Reading the old sums conflicts with nothing that writing them does not.
  rules.writes(op.c, op.row_fractals() * op.col_fractals() * kSumFractalBytes);
}

}  // namespace cubesim

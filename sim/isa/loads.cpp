#include "cubesim/sim/isa/loads.h"

#include "cubesim/sim/isa/fractal_grid.h"

namespace cubesim {
namespace {

constexpr Index kMaxIndex = 65535;

template <class Op>
void check_repeat_fields(const Op& op, const Inspector& rules) {
  rules.field("repeats", op.repeats, Load2d::kMaxRepeats);
  rules.field("start", op.start, kMaxIndex);
  rules.field("src_stride", op.src_stride, kMaxIndex);
  rules.field("dst_gap", op.dst_gap, kMaxIndex);
}

Index window_offset(const Load2dV2& op) {
  return (op.k_start * std::abs(op.src_stride) + op.m_start) * kFractalBytes;
}

Index square_fractals(const LoadTransposed& op) { return size_of(op.dtype) == 2 ? 1 : 2; }

// The source of one fractal of one square, in bytes.
Index source_offset(const LoadTransposed& op, const Chip& chip, Index repeat, Index fractal) {
  const Index unit = chip.mte.load2d_v2 ? 1 : square_fractals(op);
  return (unit * (op.start + repeat * op.src_stride) + fractal * (1 + op.src_fractal_gap)) *
         kFractalBytes;
}

}  // namespace

void inspect(const Load2d& op, Inspector& rules) {
  check_load_operands(op, rules, op.src.space == GM);
  if (rules.chip.mte.load2d_v2) illegal("{} does not have it; use load_2d_v2", rules.chip.name);
  check_repeat_fields(op, rules);
  if (op.transpose && (size_of(op.dtype) != 2 || op.src.space != L1)) {
    illegal("it transposes only 16-bit types from L1, not {} from {}; use load_transposed",
            name(op.dtype), name(op.src.space));
  }
  rules.reads(op.src + op.start * kFractalBytes, kFractalBytes, op.repeats,
              op.src_stride * kFractalBytes);
  rules.writes(op.dst, kFractalBytes, op.repeats, (1 + op.dst_gap) * kFractalBytes);
}

void move(const Load2d& op, const Ends& ends) {
  std::byte* dst = ends.dst + op.dst.offset;
  const std::byte* src = ends.src + op.src.offset + op.start * kFractalBytes;
  const Index dst_pitch = (1 + op.dst_gap) * kFractalBytes;
  const Index src_pitch = op.src_stride * kFractalBytes;
  if (!op.transpose) return copy_rows(dst, dst_pitch, src, src_pitch, op.repeats, kFractalBytes);
  for (Index i = 0; i < op.repeats; ++i) {
    transpose(dst + i * dst_pitch, kBlockBytes, src + i * src_pitch, kBlockBytes,
              {kFractalRows, kFractalRows}, 2);
  }
}

void inspect(const Load2dV2& op, Inspector& rules) {
  check_load_operands(op, rules);
  if (!rules.chip.mte.load2d_v2) illegal("{} does not have it; use load_2d", rules.chip.name);
  rules.field("m_steps", op.m_steps, Load2dV2::kMaxSteps);
  rules.field("k_steps", op.k_steps, Load2dV2::kMaxSteps);
  rules.field("m_start", op.m_start, kMaxIndex);
  rules.field("k_start", op.k_start, kMaxIndex);
  rules.field("src_stride", op.src_stride, -kMaxIndex, kMaxIndex);
  rules.field("dst_stride", op.dst_stride, kMaxIndex);
  Shape written{op.m_steps, op.k_steps};
  if (op.transpose) {
    const Index size = size_of(op.dtype);
    if (size == 1 && op.m_steps % 2 != 0) {
      illegal("m_steps is {}, but must be even to transpose {}", op.m_steps, name(op.dtype));
    }
    if (size == 4 && op.k_steps % 2 != 0) {
      illegal("k_steps is {}, but must be even to transpose {}", op.k_steps, name(op.dtype));
    }
    written = {op.k_steps * c0(op.dtype) / kFractalRows,
               blocks_for(op.m_steps * kFractalRows, op.dtype)};
  }
  rules.reads(op.src + window_offset(op), op.m_steps * kFractalBytes, op.k_steps,
              op.src_stride * kFractalBytes);
  FractalGrid{1, op.dst_stride}.declare(rules, op.dst, written);
}

void move(const Load2dV2& op, const Ends& ends) {
  std::byte* dst = ends.dst + op.dst.offset;
  const std::byte* src = ends.src + op.src.offset + window_offset(op);
  const Index src_pitch = op.src_stride * kFractalBytes;
  if (!op.transpose) {
    return copy_rows(dst, op.dst_stride * kFractalBytes, src, src_pitch, op.k_steps,
                     op.m_steps * kFractalBytes);
  }
  for (Index group = 0; group < op.k_steps; ++group) {
    FractalGrid{1, op.dst_stride}.put_turned(dst, {0, op.m_steps * kFractalRows}, group,
                                             src + group * src_pitch, kBlockBytes, op.dtype);
  }
}

void inspect(const LoadTransposed& op, Inspector& rules) {
  check_load_operands(op, rules);
  const bool v2 = rules.chip.mte.load2d_v2;
  if (v2 && op.dst.space != L0B) {
    illegal("on {} it loads only L0B; use load_2d_v2", rules.chip.name);
  }
  check_repeat_fields(op, rules);
  rules.field("dst_fractal_gap", op.dst_fractal_gap, kMaxIndex);
  rules.field("src_fractal_gap", op.src_fractal_gap, v2 ? kMaxIndex : 0);
  const Index src_pitch = source_offset(op, rules.chip, 1, 0) - source_offset(op, rules.chip, 0, 0);
  const Index dst_pitch = (1 + op.dst_gap) * kFractalBytes;
  // Fractals that lie side by side are one run.
  const Index src_joined = op.src_fractal_gap == 0 ? square_fractals(op) : 1;
  const Index dst_joined = op.dst_fractal_gap == 0 ? square_fractals(op) : 1;
  for (Index f = 0; f < square_fractals(op); f += src_joined) {
    rules.reads(op.src + source_offset(op, rules.chip, 0, f), src_joined * kFractalBytes,
                op.repeats, src_pitch);
  }
  for (Index f = 0; f < square_fractals(op); f += dst_joined) {
    rules.writes(op.dst + f * (1 + op.dst_fractal_gap) * kFractalBytes, dst_joined * kFractalBytes,
                 op.repeats, dst_pitch);
  }
}

void move(const LoadTransposed& op, const Ends& ends) {
  // An 8-bit square's fractals lie one below the other; a 32-bit square's side by side.
  const bool stacked = size_of(op.dtype) == 1;
  const FractalGrid square{1 + op.dst_fractal_gap, 1 + op.dst_fractal_gap};
  for (Index i = 0; i < op.repeats; ++i) {
    for (Index f = 0; f < square_fractals(op); ++f) {
      square.put_turned(ends.dst + op.dst.offset + i * (1 + op.dst_gap) * kFractalBytes,
                        {stacked ? f * kFractalRows : 0, kFractalRows}, stacked ? 0 : f,
                        ends.src + op.src.offset + source_offset(op, ends.chip, i, f), kBlockBytes,
                        op.dtype);
    }
  }
}

}  // namespace cubesim

#include "cubesim/models/units/cube.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "cubesim/models/units/cube_math.h"
#include "cubesim/sim/data/copy.h"

namespace cubesim::model {
namespace {

void round_to_hf32(float* values, Index count, Hf32 mode, Index mantissa_bits) {
  const auto dropped = static_cast<int>(23 - mantissa_bits);
  const std::uint32_t half = 1U << (dropped - 1);
  const std::uint32_t to_even = mode == Hf32::nearest_even ? 1 : 0;
  for (Index i = 0; i < count; ++i) {
    const auto bits = std::bit_cast<std::uint32_t>(values[i]);
    const std::uint32_t rounded = (bits + half - (to_even & ~(bits >> dropped))) >> dropped
                                                                                        << dropped;
    values[i] = std::bit_cast<float>(std::isnan(values[i]) ? bits : rounded);
  }
}

// What the modes do to operands before they are multiplied.
void prepare(float* values, Index count, DType dtype, const Modes& modes, const Chip& chip) {
  if (dtype == DType::fp32 && modes.hf32 != Hf32::off) {
    round_to_hf32(values, count, modes.hf32, chip.cube.hf32_mantissa_bits);
  }
  if (modes.overflow == Overflow::saturate && is_float(dtype)) {
    const float largest = round_to(dtype, INFINITY, Overflow::saturate);
    for (Index i = 0; i < count; ++i)
      values[i] = std::isnan(values[i]) ? 0 : std::clamp(values[i], -largest, largest);
  }
}

// A as [k / C0][m][C0], with zeros from k to `depth`.
void widen_a(float* wide, const Mmad& op, Index depth, const Datapath& path) {
  const Index width = c0(op.dtype);
  for (Index block = 0; block < op.k_blocks(); ++block) {
    for (const Span rows : Cuts(op.m, kFractalRows)) {
      widen(wide + (block * op.m + rows.begin) * width,
            path.at(op.a) + op.a_offset(path.chip, rows.begin, block), op.dtype, rows.size * width);
    }
  }
  for (Index k = op.k, count = 0; k < depth; k += count) {
    count = width - k % width;
    for (Index row = 0; row < op.m; ++row)
      std::fill_n(wide + (k / width * op.m + row) * width + k % width, count, 0.0F);
  }
}

// Sixteen columns of B as [k][16], with zeros from k to `depth`.
void widen_b(float* wide, std::byte* turned, const Mmad& op, Index first_col, Index depth,
             const Datapath& path) {
  const Index size = size_of(op.dtype);
  for (Index block = 0; block < op.k_blocks(); ++block) {
    transpose(turned + block * kFractalBytes, kFractalRows * size,
              path.at(op.b) + op.b_offset(first_col, block), kBlockBytes,
              {kFractalRows, c0(op.dtype)}, size);
  }
  widen(wide, turned, op.dtype, op.k * kFractalRows);
  std::fill(wide + op.k * kFractalRows, wide + depth * kFractalRows, 0.0F);
}

}  // namespace

Cost cost(const Mmad& op, const Footprint& /*footprint*/, const Chip& chip, const Modes& modes) {
  const Index steps = op.row_fractals() * op.col_fractals() * op.k_blocks() * c0(op.dtype);
  return {static_cast<double>(steps) / chip.k_per_cycle(op.dtype, modes.hf32 != Hf32::off) +
              static_cast<double>(chip.cube.overhead),
          chip.cube.latency};
}

void execute(const Mmad& op, const Modes& modes, const Datapath& path, std::byte* l0c) {
  thread_local Scratch scratch;
  const Index depth = round_up(op.k, cube_granule(op.dtype));
  const Index panel = depth * kFractalRows;
  auto* b = scratch.get<float>(2 * panel + op.m * depth);
  auto* turned = reinterpret_cast<std::byte*>(b + panel);
  float* a = b + 2 * panel;
  widen_a(a, op, depth, path);
  prepare(a, op.m * depth, op.dtype, modes, path.chip);

  for (Index group = 0; group < op.col_fractals(); ++group) {
    widen_b(b, turned, op, group * kFractalRows, depth, path);
    prepare(b, panel, op.dtype, modes, path.chip);
    std::byte* sums = l0c + op.c.offset + op.c_offset(0, group);
    if (op.start == Start::zero) std::memset(sums, 0, op.m * kSumRowBytes);
    if (op.start == Start::bias) {
      copy_rows(sums, kSumRowBytes, path.at(op.bias) + group * kSumRowBytes, 0, op.m, kSumRowBytes);
    }
    multiply_add(sums, a, b, op.m, depth, op.dtype);
    if (modes.overflow == Overflow::saturate && is_float(op.dtype)) {
      narrow(sums, DType::fp32, reinterpret_cast<float*>(sums), op.m * kFractalRows,
             Overflow::saturate);
    }
  }
}

}  // namespace cubesim::model

#pragma once

#include <optional>

#include "cubesim/sim/config/chip.h"
#include "cubesim/sim/isa/vector.h"

namespace cubesim {

/// One elementwise operation. To add one: a value of VOp, a row here, and its formula in
/// models/units/vector_math.cpp.
struct VectorOpInfo {
  enum Operands : unsigned { kA = 1, kB = 2, kScalar = 4, kDst = 8 };
  enum class Types { floats, numbers, integers, bits16, any };
  using Rate = double Chip::VectorCycles::*;

  bool reads(Operands operand) const { return (operands & operand) != 0; }

  VOp op;
  std::string_view name;
  unsigned operands;
  Types types;
  Rate cycles_b16 = &Chip::VectorCycles::simple;  // for one repeat
  Rate cycles_b32 = &Chip::VectorCycles::simple;
};

inline constexpr auto kVectorOps = [] {
  using enum VectorOpInfo::Operands;
  using enum VectorOpInfo::Types;
  using Rates = Chip::VectorCycles;
  return std::to_array<VectorOpInfo>({
      {VOp::add, "vadd", kA | kB, numbers},
      {VOp::sub, "vsub", kA | kB, numbers},
      {VOp::mul, "vmul", kA | kB, numbers},
      {VOp::div, "vdiv", kA | kB, floats, &Rates::div_b16, &Rates::div_b32},
      {VOp::max, "vmax", kA | kB, numbers},
      {VOp::min, "vmin", kA | kB, numbers},
      {VOp::add_relu, "vadd_relu", kA | kB, numbers},
      {VOp::bit_and, "vand", kA | kB, bits16},
      {VOp::bit_or, "vor", kA | kB, bits16},
      {VOp::adds, "vadds", kA | kScalar, numbers},
      {VOp::muls, "vmuls", kA | kScalar, numbers},
      {VOp::maxs, "vmaxs", kA | kScalar, numbers},
      {VOp::mins, "vmins", kA | kScalar, numbers},
      {VOp::leaky_relu, "vleaky_relu", kA | kScalar, floats},
      {VOp::shl, "vshl", kA | kScalar, integers},
      {VOp::shr, "vshr", kA | kScalar, integers},
      {VOp::shr_round, "vshr_round", kA | kScalar, integers},
      {VOp::shr_logical, "vshr_logical", kA | kScalar, integers},
      {VOp::abs, "vabs", kA, floats},
      {VOp::relu, "vrelu", kA, numbers},
      {VOp::bit_not, "vnot", kA, bits16},
      {VOp::exp, "vexp", kA, floats, &Rates::exp_b16, &Rates::exp_b32},
      {VOp::ln, "vln", kA, floats, &Rates::exp_b16, &Rates::exp_b32},
      {VOp::sqrt, "vsqrt", kA, floats, &Rates::exp_b16, &Rates::exp_b32},
      {VOp::rsqrt, "vrsqrt", kA, floats, &Rates::reciprocal, &Rates::reciprocal},
      {VOp::reciprocal, "vreciprocal", kA, floats, &Rates::reciprocal, &Rates::reciprocal},
      {VOp::copy, "vcopy", kA, any},
      {VOp::axpy, "vaxpy", kA | kScalar | kDst, floats},
      {VOp::mla, "vmla", kA | kB | kDst, floats, &Rates::multiply_add, &Rates::multiply_add},
      {VOp::madd, "vmadd", kA | kB | kDst, floats, &Rates::multiply_add, &Rates::multiply_add},
      {VOp::dup, "vdup", kScalar, any},
  });
}();

constexpr const VectorOpInfo& info(VOp op) { return kVectorOps.at(static_cast<std::size_t>(op)); }

static_assert(std::ranges::all_of(kVectorOps,
                                  [](const VectorOpInfo& row) { return &info(row.op) == &row; }));

/// Why the chip's vector unit cannot do this in `dtype`, and the way round; or nothing.
std::optional<std::string> vector_dtype_problem(const Chip& chip, VectorOpInfo::Types types,
                                                DType dtype);

}  // namespace cubesim

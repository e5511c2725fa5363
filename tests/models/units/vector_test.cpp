// The vector unit's results, against formulas that are applied one lane at a time.

#include <numeric>

#include "cubesim/sim/isa/vector_table.h"
#include "support/arithmetic.h"
#include "support/rig.h"

namespace cubesim::testing {
namespace {

using enum DType;
constexpr Index kArea = 0x4000;  // Each operand has one to itself.
constexpr std::array kDTypes{u8, int8, int16, int32, fp16, bf16, fp32};

Address area(Index index) { return {UB, index * kArea}; }

double number(Memory& memory, Address at, DType dtype) {
  switch (dtype) {
    case u8: return memory.get<std::uint8_t>(at);
    case int8: return memory.get<std::int8_t>(at);
    case int16: return memory.get<std::int16_t>(at);
    case int32: return memory.get<std::int32_t>(at);
    case fp32: return memory.get<float>(at);
    default: return Float16(dtype).decode(memory.get<std::uint16_t>(at));
  }
}

// Floats round to nearest even, and integers wrap.
void store(Memory& memory, Address at, DType dtype, double value,
           Overflow overflow = Overflow::ieee) {
  if (!is_float(dtype)) {
    const auto whole = static_cast<std::int64_t>(value);
    std::memcpy(memory.at(at), &whole, size_of(dtype));
  } else if (std::isnan(value)) {
    const std::uint64_t bits = overflow == Overflow::ieee ? bits_of(dtype, NAN) : 0;
    std::memcpy(memory.at(at), &bits, size_of(dtype));
  } else if (dtype == fp32) {
    const float top = overflow == Overflow::ieee ? INFINITY : std::numeric_limits<float>::max();
    memory.set(at, std::clamp(static_cast<float>(value), -top, top));
  } else {
    memory.set(at, Float16(dtype).encode(value, overflow));
  }
}

Address place(const Strided& operand, DType dtype, Index repeat, Index lane) {
  const Index per_block = 32 / size_of(dtype);
  return operand.address +
         (32 * (repeat * operand.repeat_stride + lane / per_block * operand.block_stride) +
          lane % per_block * size_of(dtype));
}

// The repeats and the mask of one instruction.
struct Sweep {
  bool on(Index repeat, Index lane) const {
    if (mask.counts) return repeat * width + lane < mask.count;
    return ((lane < 64 ? mask.low : mask.high) >> lane % 64 & 1) != 0;
  }
  void each(const std::function<void(Index, Index)>& visit) const {
    for (Index i = 0; i < repeats * width; ++i) {
      if (on(i / width, i % width)) visit(i / width, i % width);
    }
  }
  Index width;
  Index repeats;
  Mask mask;
};

class VectorUnit : public ::testing::TestWithParam<const char*> {
 protected:
  bool is_950() const { return std::string_view(GetParam()) == "950"; }

  Sweep any_sweep(DType widest) {
    const Index width = 256 / size_of(widest);
    const Index repeats = rig.pick({1, 2, 5, 18});
    const auto bits = [&] { return static_cast<std::uint64_t>(rig.pick(0, Index{1} << 62)) * 5; };
    return {width, repeats,
            rig.pick({Mask{}, Mask{}, Mask{bits(), bits()},
                      Mask::lanes(rig.pick(0, 20), rig.pick(21, width)),
                      Mask::counter(repeats * width - rig.pick(0, width - 1))})};
  }

  Strided any_strides(Index index, Index least_block_stride = 0) {
    const Address start = area(index) + 32 * rig.pick(0, 7);
    if (rig.flip()) return {start};
    return {start, rig.pick(least_block_stride, 3), rig.pick({0, 1, 4, 8, 16, 24})};
  }

  // Mostly ordinary numbers, with special ones and random bits among them.
  void fill(Index index, DType dtype, bool with_specials = true) {
    constexpr double kInfinity = INFINITY;
    for (Index i = 0; i < kArea; i += size_of(dtype)) {
      double value = rig.fraction() * (is_float(dtype) ? 8.0 : 0x1p31);
      if (with_specials && is_float(dtype) && rig.pick(0, 3) == 0) {
        value = rig.pick<double>({0, -0.0, 1, kInfinity, -kInfinity, NAN, 65504,
                                  std::ldexp(value, rig.pick(-140, 125))});
      }
      store(rig.memory, area(index) + i, dtype, value);
    }
  }

  template <class Op>
  void expect(const Memory& expected, void (Core::*issue)(const Op&, Where), const Op& op,
              const Mask& mask = {}, Overflow overflow = Overflow::ieee) {
    const Memory before = rig.memory;
    const auto body = [&](Core& core) {
      core.set_overflow(overflow);
      core.set_mask(mask);
      (core.*issue)(op, {});
      core.set_mask({});
      core.set_overflow(Overflow::ieee);
    };
    on_every_simd_target([&] {
      if (!HasFailure()) {
        EXPECT_TRUE(rig.gives(expected, body, CoreMix::vector));
      }
      rig.memory = before;
    });
  }

  void check(VectorOp op, const Sweep& sweep, Overflow overflow);
  void check(Cast op, const Sweep& sweep, Overflow overflow);

  Rig rig{GetParam()};
};

// Rounded to odd, so that rounding it again gives what rounding the exact value would.
double multiply_add(double a, double b, double c) {
  const double product = a * b;
  const double sum = product + c;
  const double lost = std::abs(product) > std::abs(c) ? product - sum + c : c - sum + product;
  if (!std::isfinite(sum) || lost == 0 || std::bit_cast<std::uint64_t>(sum) % 2 == 1) return sum;
  return std::nextafter(sum, lost * INFINITY);
}

double formula(const VectorOp& op, double a, double b, double old) {
  const double s = op.scalar;
  const double range = std::ldexp(1, 8 * static_cast<int>(size_of(op.dtype)));
  const auto whole = [](double x) { return static_cast<std::int64_t>(x); };
  const auto wrap = [&](std::int64_t x) {
    return static_cast<double>(size_of(op.dtype) == 2 ? static_cast<std::int16_t>(x)
                                                      : static_cast<std::int32_t>(x));
  };
  const auto times = [&](double x) {
    return is_float(op.dtype) ? a * x : wrap(whole(a) * whole(x));
  };
  const auto max = [](double x, double y) { return std::isnan(x) || x > y ? x : y; };
  const auto min = [](double x, double y) { return std::isnan(x) || x < y ? x : y; };
  switch (op.op) {
    case VOp::add: return a + b;
    case VOp::sub: return a - b;
    case VOp::mul: return times(b);
    case VOp::div: return a / b;
    case VOp::max: return max(a, b);
    case VOp::min: return min(a, b);
    case VOp::add_relu: return max(is_float(op.dtype) ? a + b : wrap(whole(a + b)), 0);
    case VOp::bit_and: return wrap(whole(a) & whole(b));
    case VOp::bit_or: return wrap(whole(a) | whole(b));
    case VOp::adds: return a + s;
    case VOp::muls: return times(s);
    case VOp::maxs: return max(a, s);
    case VOp::mins: return min(a, s);
    case VOp::leaky_relu: return a < 0 ? a * s : a;
    case VOp::shl: return std::fmod(a * std::exp2(s), range);
    case VOp::shr: return std::floor(a / std::exp2(s));
    case VOp::shr_round: return std::floor(a / std::exp2(s) + 0.5);
    case VOp::shr_logical: return std::floor((a < 0 ? a + range : a) / std::exp2(s));
    case VOp::abs: return std::abs(a);
    case VOp::relu: return max(a, 0);
    case VOp::bit_not: return -1 - a;
    case VOp::exp: return std::exp(a);
    case VOp::ln: return std::log(a);
    case VOp::sqrt: return std::sqrt(a);
    case VOp::rsqrt: return 1 / std::sqrt(a);
    case VOp::reciprocal: return 1 / a;
    case VOp::copy: return a;
    case VOp::axpy: return multiply_add(s, a, old);
    case VOp::mla: return multiply_add(a, b, old);
    case VOp::madd: return multiply_add(a, old, b);
    case VOp::dup: return s;
  }
  throw std::logic_error("this operation has no formula");
}

void VectorUnit::check(VectorOp op, const Sweep& sweep, Overflow overflow) {
  SCOPED_TRACE(fmt::format("{} in {}, scalar {}, dst strides {} and {}", info(op.op).name,
                           name(op.dtype), op.scalar, op.dst.block_stride, op.dst.repeat_stride));
  op.repeats = sweep.mask.counts ? 0 : sweep.repeats;
  VectorOp meant = op;
  if (op.op == VOp::copy || info(op.op).types == VectorOpInfo::Types::bits16)
    meant.dtype = size_of(op.dtype) == 2 ? int16 : int32;
  const DType to = meant.dst_dtype();
  Memory expected = rig.memory;
  sweep.each([&](Index repeat, Index lane) {
    const auto read = [&](const Strided& operand, DType dtype) {
      return number(expected, place(operand, dtype, repeat, lane), dtype);
    };
    store(expected, place(op.dst, to, repeat, lane), to,
          formula(meant, read(op.a, meant.dtype), read(op.b, meant.dtype), read(op.dst, to)),
          overflow);
  });
  expect(expected, &Core::vector, op, sweep.mask, overflow);
}

TEST_P(VectorUnit, EveryOperationFollowsItsFormula) {
  for (const DType dtype : {int16, int32, fp16, bf16, fp32}) {
    for (const Index index : {0, 1, 2}) fill(index, dtype);
    for (const VectorOpInfo& row : kVectorOps) {
      if (vector_dtype_problem(rig.chip(), row.types, dtype)) continue;
      if (row.op == VOp::shr_round && is_950()) continue;
      const Index bits = 8 * size_of(dtype);
      for (const Index shift :
           {Index{0}, Index{1}, Index{7}, bits - 1, bits, is_950() ? 40 : bits}) {
        VectorOp op{row.op, dtype, false, any_strides(0, 1), any_strides(1), any_strides(2)};
        op.scalar = row.types == VectorOpInfo::Types::integers
                        ? static_cast<double>(shift)
                        : static_cast<double>(rig.pick(-99, 99)) / (is_float(dtype) ? 16 : 1);
        op.fp32_dst = dtype == fp16 && (row.op == VOp::axpy || row.op == VOp::mla) && rig.flip();
        if (shift == 7 && !op.fp32_dst) op.a = op.dst = {area(0), 1, rig.pick({0, 8})};
        check(op, any_sweep(op.dst_dtype()), rig.pick({Overflow::ieee, Overflow::saturate}));
      }
    }
  }
}

TEST_P(VectorUnit, MultiplyAddsRoundOnce) {
  for (const DType dtype : {fp16, bf16, fp32}) {
    if (dtype == bf16 && !is_950()) continue;
    // Each product lies halfway between two values, and a tiny addend breaks the tie.
    const double step = dtype == fp16 ? 0x1p-10 : dtype == bf16 ? 0x1p-7 : 0x1p-23;
    for (Index lane = 0; lane < 40; ++lane) {
      const Index at = lane * size_of(dtype);
      store(rig.memory, area(0) + at, dtype,
            (rig.flip() ? 1 : -1) * (dtype == fp16 ? 0x1p-24 : 0x1p-100));
      store(rig.memory, area(1) + at, dtype, 1 + step * static_cast<double>(2 * lane + 1));
      store(rig.memory, area(2) + at, dtype, 1536);
    }
    for (const VOp op : {VOp::mla, VOp::axpy}) {
      check(VectorOp{op, dtype, false, {area(0)}, {area(1)}, {area(2)}, 1536},
            {lanes_of(dtype), 1, Mask::counter(40)}, Overflow::ieee);
    }
  }
}

// Calls test(sweep) with every 16-bit pattern at the start of UB, some at a time. Of four-byte
// types these are the high halves, and the low halves lie on and around the ties.
void with_every_pattern(Rig& rig, DType dtype, Index width,
                        const std::function<void(const Sweep&)>& test) {
  constexpr Index kCount = 8192;
  for (Index first = 0; first < (size_of(dtype) == 1 ? 1 : 1 << 16); first += kCount) {
    for (Index i = 0; i < kCount; ++i) {
      Index bits = first + i;
      if (size_of(dtype) == 4) {
        bits = (bits << 16) + rig.pick({0, 0, 0x40, 0x80, 0x1000, 0x3000, 0x8000, 0xF000}) +
               rig.pick(-1, 1);
      }
      std::memcpy(rig.memory.at({UB, i * size_of(dtype)}), &bits, size_of(dtype));
    }
    test({width, kCount / width, {}});
  }
}

TEST_P(VectorUnit, FunctionsAreCorrectlyRounded) {
  for (const DType dtype : {fp16, is_950() ? bf16 : fp32}) {
    with_every_pattern(rig, dtype, lanes_of(dtype), [&](const Sweep& sweep) {
      for (const VOp op : {VOp::exp, VOp::ln, VOp::sqrt, VOp::rsqrt, VOp::reciprocal})
        check(VectorOp{op, dtype, false, {area(2)}, {area(0)}, {area(0)}}, sweep, Overflow::ieee);
    });
  }
}

double rounded(double value, const Cast& op) {
  if (op.from == int32 && op.to == fp16) return static_cast<float>(value) * op.scale;
  if (is_float(op.to) && (!std::isfinite(value) || value == 0)) return value;
  double step = 1;
  if (is_float(op.to) && op.from != op.to) {
    const int mantissa = op.to == fp16 ? 10 : op.to == bf16 ? 7 : 23;
    step = std::ldexp(1, std::max(std::ilogb(value), op.to == fp16 ? -14 : -126) - mantissa);
  }
  const double x = value / step;
  const double cut = std::trunc(x);
  const double odd = cut == x || std::fmod(cut, 2) != 0 ? cut : cut + std::copysign(1, x);
  const std::array by_mode{std::nearbyint(x), std::floor(x), std::ceil(x), std::round(x), cut, odd};
  const double result = by_mode.at(static_cast<std::size_t>(op.rounding)) * step;
  if (!is_float(op.to)) {
    const double range = std::ldexp(1, 8 * static_cast<int>(size_of(op.to)));
    const double low = op.to == u8 ? 0 : -range / 2;
    return std::isnan(value) ? 0 : std::clamp(result, low, low + range - 1);
  }
  const bool stays_finite = op.rounding == Rounding::trunc || op.rounding == Rounding::odd ||
                            op.rounding == (value > 0 ? Rounding::floor : Rounding::ceil);
  return op.to == fp16 && stays_finite ? std::clamp(result, -65504.0, 65504.0) : result;
}

void VectorUnit::check(Cast op, const Sweep& sweep, Overflow overflow) {
  SCOPED_TRACE(fmt::format("{} to {}, rounding {}", name(op.from), name(op.to),
                           static_cast<int>(op.rounding)));
  op.repeats = sweep.repeats;
  Memory expected = rig.memory;
  sweep.each([&](Index repeat, Index lane) {
    store(expected, place(op.dst, op.to, repeat, lane), op.to,
          rounded(number(expected, place(op.src, op.from, repeat, lane), op.from), op),
          op.to == fp32 ? Overflow::ieee : overflow);
  });
  expect(expected, &Core::cast, op, sweep.mask, overflow);
}

TEST_P(VectorUnit, CastsRoundInEveryMode) {
  for (const DType from : kDTypes) {
    for (const DType to : kDTypes) {
      if (!has_cast(rig.chip(), from, to)) continue;
      for (int mode = 0; mode < (from == fp32 && to == fp16 ? 6 : 5); ++mode) {
        Cast op{to,
                from,
                static_cast<Rounding>(mode),
                from == int32 && to == fp16 ? 0x1p-14F : 1,
                any_strides(2, 1),
                any_strides(1)};
        const auto overflow = [&] { return rig.pick({Overflow::ieee, Overflow::saturate}); };
        check(op, any_sweep(op.wider()), overflow());
        if (!is_950()) continue;  // It has every cast that the others have.
        if (to == u8 && (from == fp16 || from == int32)) continue;  // The next test has these.
        const Index width = lanes_of(op.wider());
        op.dst = {area(2), 1, width * size_of(to) / 32};
        op.src = {area(0), 1, width * size_of(from) / 32};
        with_every_pattern(rig, from, width,
                           [&](const Sweep& sweep) { check(op, sweep, overflow()); });
      }
    }
  }
}

TEST_P(VectorUnit, CastsToU8Saturate) {
  for (const DType from : {fp16, int32}) {
    if (!has_cast(rig.chip(), from, u8)) continue;
    const Index width = lanes_of(from);
    with_every_pattern(rig, from, width, [&](const Sweep& sweep) {
      check(Cast{u8, from, Rounding::nearest_even, 1, {area(2), 1, width / 32}, {area(0)}}, sweep,
            Overflow::ieee);
    });
  }
}

TEST_P(VectorUnit, ComparePacksABitForEachLane) {
  for (const DType dtype : {fp16, fp32, int32}) {
    for (const Index index : {1, 2}) fill(index, dtype);
    for (int i = 0; i < 24; ++i) {
      const auto relation =
          dtype == int32 && !is_950() ? Relation::eq : static_cast<Relation>(i % 6);
      const Sweep sweep = any_sweep(dtype);
      Compare op{relation,       dtype,          rig.flip(), area(0),
                 any_strides(1), any_strides(2), 1,          sweep.repeats};
      if (i % 5 == 0) op.b = op.a;
      Memory expected = rig.memory;
      std::fill_n(expected.at(op.bits), sweep.repeats * sweep.width / 8, 0);
      (is_950() ? sweep : Sweep{sweep.width, sweep.repeats, {}})
          .each([&](Index repeat, Index lane) {
            const double a = number(expected, place(op.a, dtype, repeat, lane), dtype);
            const double b =
                op.with_scalar ? 1 : number(expected, place(op.b, dtype, repeat, lane), dtype);
            const std::array holds{(a < b), (a > b), a <= b, a >= b, a == b, a != b};
            if (holds.at(static_cast<std::size_t>(relation)))
              *expected.at(op.bits + (repeat * sweep.width + lane) / 8) |= 1 << lane % 8;
          });
      expect(expected, &Core::compare, op, sweep.mask);
    }
  }
}

TEST_P(VectorUnit, SelectTakesAWhereTheBitIsSet) {
  for (int i = 0; i < 40; ++i) {
    const DType dtype = rig.pick({fp16, bf16, fp32, int32});
    const Sweep sweep = any_sweep(dtype);
    const Select op{dtype,          rig.flip(),     rig.flip(), any_strides(0, 1), area(3),
                    any_strides(1), any_strides(2), -3,         sweep.repeats};
    Memory expected = rig.memory;
    sweep.each([&](Index repeat, Index lane) {
      const Index bit = (op.same_bits ? 0 : repeat * sweep.width) + lane;
      const bool set = (*expected.at(op.bits + bit / 8) >> bit % 8 & 1) != 0;
      const Address to = place(op.dst, dtype, repeat, lane);
      expected.copy(to, place(set ? op.a : op.b, dtype, repeat, lane), size_of(dtype));
      if (!set && op.with_scalar) store(expected, to, dtype, op.scalar);
    });
    expect(expected, &Core::select, op, sweep.mask);
  }
}

double tree(const Reduce& op, std::span<const double> values) {
  if (values.size() == 1) return values[0];
  const double a = tree(op, values.first(values.size() / 2));
  const double b = tree(op, values.last(values.size() / 2));
  if (op.kind != Reduce::Kind::sum)
    return op.kind == Reduce::Kind::max ? std::max(a, b) : std::min(a, b);
  return op.dtype == fp32 ? static_cast<float>(a + b)
                          : Float16(fp16).decode(Float16(fp16).encode(a + b));
}

TEST_P(VectorUnit, ReductionsAreTreesOfNeighbours) {
  using enum Reduce::Kind;
  using enum Reduce::Over;
  using Gives = Reduce::Gives;
  for (const DType dtype : {fp16, fp32}) {
    fill(1, dtype, false);
    const Index size = size_of(dtype);
    for (int i = 0; i < 100; ++i) {
      const Sweep sweep = any_sweep(dtype);
      Reduce op{sum,
                rig.pick({pair, block, repeat}),
                Gives::value,
                dtype,
                area(0),
                any_strides(1),
                rig.pick(0, 3),
                sweep.repeats};
      if (op.over != pair) op.kind = rig.pick({sum, max, min});
      if (op.over == repeat && op.kind != sum) op.gives = static_cast<Gives>(rig.pick(0, 3));
      const Index group = op.over == pair ? 2 : op.over == block ? 32 / size : sweep.width;
      const Index slots = sweep.width / group;
      const Index unit = op.gives == Gives::index ? 4 : op.gives == Gives::value ? size : 2 * size;
      Memory expected = rig.memory;
      for (Index slot = 0; slot < sweep.repeats * slots; ++slot) {
        std::vector<double> values(group, op.kind == sum   ? 0
                                          : op.kind == max ? -INFINITY
                                                           : INFINITY);
        bool written = is_950();
        for (Index j = 0, lane = slot % slots * group; j < group; ++j, ++lane) {
          if (!sweep.on(slot / slots, lane)) continue;
          values[j] = number(expected, place(op.src, dtype, slot / slots, lane), dtype);
          written = true;
        }
        if (!written) continue;
        const double result = tree(op, values);
        const Index lane = std::ranges::find(values, result) - values.begin();
        const Address to = op.dst + (slot / slots * op.dst_stride * slots + slot % slots) * unit;
        if (op.gives == Gives::index) {
          expected.set(to, static_cast<std::uint32_t>(lane));
          continue;
        }
        store(expected, to + (op.gives == Gives::index_value ? size : 0), dtype, result);
        if (op.gives != Gives::value)
          std::memcpy(expected.at(to + (op.gives == Gives::value_index ? size : 0)), &lane, size);
      }
      expect(expected, &Core::reduce, op, sweep.mask);
    }
  }
}

TEST_P(VectorUnit, GatherFollowsByteOffsets) {
  for (int i = 0; i < 30; ++i) {
    const DType dtype = rig.pick({fp16, fp32});
    const Sweep sweep = any_sweep(dtype);
    const bool blocks = rig.flip();
    const Gather op{dtype,        blocks, {area(0), blocks ? 2 : 1, rig.pick({16, 20})},
                    area(1),      kArea,  area(2),
                    sweep.repeats};
    const Index unit = blocks ? 32 : size_of(dtype);
    for (Index at = 0; at < kArea; at += 4)
      rig.memory.set(op.offsets + at,
                     static_cast<std::uint32_t>(unit * rig.pick(0, kArea / unit - 1)));
    Memory expected = rig.memory;
    (blocks ? Sweep{sweep.width, sweep.repeats, {}} : sweep).each([&](Index repeat, Index lane) {
      const Index byte = (repeat * sweep.width + lane) * size_of(dtype);
      const Index offset = expected.get<std::uint32_t>(op.offsets + byte / unit * 4);
      expected.copy(place(op.dst, dtype, repeat, lane), op.table + (offset + byte % unit),
                    size_of(dtype));
    });
    expect(expected, &Core::gather, op, sweep.mask);
  }
}

TEST_P(VectorUnit, BroadcastFillsABlockWithEachElement) {
  for (const DType dtype : {fp16, fp32, is_950() ? u8 : bf16, is_950() ? u64 : int32}) {
    const Index size = size_of(dtype);
    const Broadcast op{area(0), area(1), dtype, rig.pick(2, 9), rig.pick(1, 3), 24};
    Memory expected = rig.memory;
    for (Index i = 0; i < op.repeats * 256; i += size) {
      expected.copy(place({op.dst, op.dst_block_stride, 24}, u8, i / 256, i % 256),
                    op.src + i / 32 * size, size);
    }
    expect(expected, &Core::broadcast, op);
  }
}

TEST_P(VectorUnit, TransposeWorksApartAndInPlace) {
  for (const Address dst : {area(0), area(1)}) {
    Memory expected = rig.memory;
    for (Index i = 0; i < 256; ++i)
      expected.set(dst + 2 * (i % 16 * 16 + i / 16),
                   rig.memory.get<std::uint16_t>(area(1) + 2 * i));
    expect(expected, &Core::transpose, Transpose{dst, area(1)});
  }
}

TEST_P(VectorUnit, ScatterTransposeTurnsListsOfBlocks) {
  for (int round = 0; round < 40; ++round) {
    ScatterTranspose op{area(0), area(1), rig.pick({u8, fp16, fp32}), rig.flip(), rig.flip()};
    op.repeats = rig.pick(1, 3);
    op.dst_stride = rig.pick(16, 20);
    op.src_stride = rig.pick(0, 20);
    std::iota(op.dst_blocks.begin(), op.dst_blocks.end(), 0);
    std::swap(op.dst_blocks.at(rig.pick(0, 15)), op.dst_blocks.at(rig.pick(0, 15)));
    for (auto& block : op.src_blocks) block = static_cast<std::int16_t>(rig.pick(0, 99));
    const Index size = size_of(op.dtype);
    Memory expected = rig.memory;
    for (Index repeat = 0; repeat < op.repeats; ++repeat) {
      const Index t = op.repeats == 1 ? 1 : repeat;
      for (Index n = 0; n < (size == 4 ? 128 : 256); ++n) {
        const Index i = n % 16;
        const Index j = n / 16;
        const Index to =
            32 * (op.dst_blocks.at(size == 4 ? 2 * j + i / 8 : j) + t * op.dst_stride) +
            i * size % 32 + (size == 1 && op.dst_high_half ? 16 : 0);
        const Index from = 32 * (op.src_blocks.at(i) + t * op.src_stride) + j * size +
                           (size == 1 && op.src_high_half ? 16 : 0);
        expected.copy(op.dst + to, op.src + from, size);
      }
    }
    expect(expected, &Core::scatter_transpose, op);
  }
}

TEST_P(VectorUnit, CopiesBurstsWithinUb) {
  Memory expected = rig.memory;
  for (Index burst = 0; burst < 4; ++burst)
    expected.copy(area(0) + burst * 5 * 32, area(1) + burst * 4 * 32, 96);
  expect(expected, &Core::copy, BlockCopy{area(0), area(1), 3, 4, 2, 1});
}

INSTANTIATE_TEST_SUITE_P(Chips, VectorUnit, ::testing::Values("910b2", "950"));

}  // namespace
}  // namespace cubesim::testing

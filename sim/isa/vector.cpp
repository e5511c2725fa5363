#include "cubesim/sim/isa/vector.h"

#include <cmath>
#include <map>

#include "cubesim/sim/isa/inspector.h"
#include "cubesim/sim/isa/lanes.h"
#include "cubesim/sim/isa/vector_table.h"

namespace cubesim {
namespace {

using Types = VectorOpInfo::Types;
constexpr Index kWideStride = 65535;

void require_dtype(const Chip& chip, Types types, DType dtype) {
  if (const auto problem = vector_dtype_problem(chip, types, dtype)) illegal("{}", *problem);
}

// An operand, with the dtype of its lanes and the limits of its two stride fields.
struct Operand {
  const char* name;
  const Strided& at;
  DType dtype;
  Index max_block_stride = kMaxStride;
  Index max_repeat_stride = kMaxStride;

  Index offset(Index repeat, Index lane) const { return at.offset(repeat, lane, size_of(dtype)); }
};

// States the operands of one instruction: its sources, then its destination.
class Operands {
 public:
  Operands(Inspector& rules, const Lanes& lanes, Index repeats_field, const Mask& mask)
      : rules_(rules), lanes_(lanes) {
    if (!mask.counts) rules.field("repeats", repeats_field, kMaxRepeats);
  }

  void reads(const Operand& source) {
    declare(source, false);
    sources_.at(source_count_++).emplace(source);
  }

  void writes(const Operand& dst) {
    const std::size_t first_write = rules_.footprint.size();
    declare(dst, true);
    for (std::size_t i = 0; i < source_count_; ++i) {
      const Operand& source = *sources_.at(i);
      const bool in_place =
          source.at.address.offset == dst.at.address.offset &&
          size_of(source.dtype) == size_of(dst.dtype) &&
          source.at.block_stride == dst.at.block_stride &&
          (source.at.repeat_stride == dst.at.repeat_stride || lanes_.repeats == 1);
      const bool accumulates = dst.at.repeat_stride == 0;
      if (in_place && (accumulates || !lanes_.revisit(dst.at, dst.dtype))) continue;
      if (may_overlap(source, first_write)) check_overlap(source, dst);
    }
  }

 private:
  void declare(const Operand& operand, bool written) {
    rules_.operand(operand.name, operand.at.address, UB);
    rules_.field("a block stride", operand.at.block_stride, operand.max_block_stride);
    rules_.field("a repeat stride", operand.at.repeat_stride, operand.max_repeat_stride);
    Footprint& footprint = rules_.footprint;
    const std::size_t first = footprint.size();
    if (lanes_.repeats == 0) return;
    // A counter's tail lies highest, so a message about the bounds should come from there.
    if (!lanes_.full({lanes_.repeats - 1, 1})) {
      lanes_.for_each_run({lanes_.repeats - 1, 1}, [&](Span last, Span lanes) {
        const Index end = operand.offset(last.begin, lanes.end() - 1) + size_of(operand.dtype);
        if (end > rules_.chip.buffers[UB]) {
          illegal("{} ends at {:#x}, so UB needs {} B and has {} B", operand.name, end, end,
                  rules_.chip.buffers[UB]);
        }
      });
    }
    lanes_.for_each_run(
        {0, lanes_.repeats}, operand.at, operand.dtype, [&](Span repeats, Span lanes) {
          const Address address{UB, operand.offset(repeats.begin, lanes.begin),
                                operand.at.address.region};
          const Index bytes = lanes.size * size_of(operand.dtype);
          const Index stride = operand.at.repeat_stride * kBlockBytes;
          written ? rules_.writes(address, bytes, repeats.size, stride)
                  : rules_.reads(address, bytes, repeats.size, stride);
          // A block stride of 0 names the same bytes eight times.
          if (footprint.size() > first + 1 && footprint.back().range == footprint.end()[-2].range)
            footprint.pop_back();
        });
  }

  bool may_overlap(const Operand& source, std::size_t first_write) const {
    const Footprint& footprint = rules_.footprint;
    const Index end = source.offset(lanes_.repeats - 1, lanes_.width - 1) + size_of(source.dtype);
    for (std::size_t read = 0; read < first_write; ++read) {
      const Range& range = footprint[read].range;
      if (range.begin < source.at.address.offset || range.end() > end) continue;
      for (std::size_t write = first_write; write < footprint.size(); ++write) {
        if (overlap(range, footprint[write].range)) return true;
      }
    }
    return false;
  }

  // A source may lie on the destination lane for lane, or be read before it is overwritten.
  void check_overlap(const Operand& source, const Operand& dst) const {
    std::map<Index, Index> written_by;  // by block: the first repeat
    const Index step = std::min(c0(source.dtype), c0(dst.dtype));
    const bool narrows = size_of(dst.dtype) < size_of(source.dtype);
    for (Index repeat = 0; repeat < lanes_.repeats; ++repeat) {
      const auto for_each_block = [&](auto visit) {
        lanes_.for_each_run({repeat, 1}, [&](Span /*repeats*/, Span lanes) {
          for (Index lane = lanes.begin / step * step; lane < lanes.end(); lane += step)
            visit(lane);
        });
      };
      for_each_block([&](Index lane) {
        written_by.try_emplace(dst.offset(repeat, lane) / kBlockBytes, repeat);
      });
      for_each_block([&](Index lane) {
        const Index address = source.offset(repeat, lane);
        const auto writer = written_by.find(address / kBlockBytes);
        if (writer == written_by.end()) return;
        const bool coincides =
            size_of(dst.dtype) == size_of(source.dtype) && address == dst.offset(repeat, lane);
        if (writer->second == repeat && (narrows || coincides)) return;
        illegal(
            "repeat {} reads {} at UB {:#x}, which repeat {} writes; a source must lie exactly on "
            "the destination, or apart from it",
            repeat, source.name, address, writer->second);
      });
    }
  }

  Inspector& rules_;
  const Lanes& lanes_;
  std::array<std::optional<Operand>, 2> sources_;
  std::size_t source_count_ = 0;
};

void check_shift(const VectorOp& op, const Inspector& rules) {
  const bool is_free = rules.chip.vector.register_based;
  if (op.scalar < 0 || op.scalar != std::floor(op.scalar) ||
      (!is_free && op.scalar > 8.0 * static_cast<double>(size_of(op.dtype)))) {
    illegal("the shift is {}, but must be a whole number from 0 to {}", op.scalar,
            8 * size_of(op.dtype));
  }
  if (op.op == VOp::shr_round && is_free)
    illegal("{} cannot round a shift; add half of the step first", rules.chip.name);
}

}  // namespace

std::optional<std::string> vector_dtype_problem(const Chip& chip, Types types, DType dtype) {
  const Index size = size_of(dtype);
  const bool is_integer = dtype == DType::int16 || dtype == DType::int32;
  const bool is_real = is_float(dtype) && (dtype != DType::bf16 || chip.vector.bf16);
  const auto lacks = [&](std::string_view way_round) {
    return fmt::format("the vector unit of {} cannot do this in {}; {}", chip.name, name(dtype),
                       way_round);
  };
  switch (types) {
    case Types::any:
      return size == 2 || size == 4 ? std::nullopt
                                    : std::optional(lacks("treat the bytes as int16"));
    case Types::bits16:
      return size == 2 ? std::nullopt : std::optional(lacks("treat the bytes as int16"));
    case Types::integers:
      return is_integer ? std::nullopt : std::optional(lacks("it takes int16 and int32"));
    default:
      if (is_real || (is_integer && types == Types::numbers)) return std::nullopt;
      return lacks(size == 1 ? "cast to fp16 first" : "cast to fp32 first, and back afterwards");
  }
}

bool has_cast(const Chip& chip, DType from, DType to) {
  const auto one_of = [&](std::initializer_list<DType> dtypes) {
    return std::ranges::find(dtypes, to) != dtypes.end();
  };
  const bool is_half_pair = from != to && is_float(from) && is_float(to);
  const bool is_integer_pair = from != to && !is_float(from) && !is_float(to) &&
                               size_of(from) < 8 && size_of(to) < 8 &&
                               size_of(from) + size_of(to) > 2;
  if (chip.vector.register_based && (is_half_pair || is_integer_pair)) return true;
  using enum DType;
  switch (from) {
    case fp32: return one_of({fp16, bf16, int16, int32, fp32});
    case fp16: return one_of({fp32, int8, u8, int16, int32});
    case bf16: return one_of({fp32, int32});
    case int8:
    case u8: return to == fp16;
    case int16: return one_of({fp16, fp32});
    case int32: return one_of({fp32, int16, fp16});
    default: return false;
  }
}

Lanes lanes_of(const Compare& op, const Chip& chip) {
  if (chip.vector.register_based) return {op.dtype, op.repeats, op.mask};
  return {op.dtype, op.mask.counts ? ceil_div(op.mask.count, lanes_of(op.dtype)) : op.repeats,
          Mask{}};
}

void inspect(const SetMask& op, Inspector& rules) {
  if (rules.core != CoreKind::vector) illegal("a cube core has no vector mask");
  rules.field("the mask's count", op.mask.count, 0xFFFF'FFFF);
}

void inspect(const VectorOp& op, Inspector& rules) {
  using enum VectorOpInfo::Operands;
  const VectorOpInfo& row = info(op.op);
  require_dtype(rules.chip, row.types, op.dtype);
  if (op.fp32_dst && (op.dtype != DType::fp16 || (op.op != VOp::axpy && op.op != VOp::mla))) {
    illegal("fp32_dst is for axpy and mla on fp16");
  }
  if (row.types == Types::integers) check_shift(op, rules);
  const Index max_block_stride = row.reads(kB) ? kMaxStride : kWideStride;
  const Index max_repeat_stride = op.op == VOp::copy ? 4095 : kMaxStride;
  const Lanes lanes = lanes_of(op);
  Operands operands(rules, lanes, op.repeats, op.mask);
  if (row.reads(kA)) operands.reads({"a", op.a, op.dtype, max_block_stride, max_repeat_stride});
  if (row.reads(kB)) operands.reads({"b", op.b, op.dtype});
  operands.writes({"dst", op.dst, op.dst_dtype(), max_block_stride, max_repeat_stride});
}

void inspect(const Cast& op, Inspector& rules) {
  const Chip& chip = rules.chip;
  if (!has_cast(chip, op.from, op.to)) {
    const DType via = has_cast(chip, op.from, DType::fp32) && has_cast(chip, DType::fp32, op.to)
                          ? DType::fp32
                          : DType::fp16;
    const bool has_way = has_cast(chip, op.from, via) && has_cast(chip, via, op.to);
    illegal("{} has no cast from {} to {}{}", chip.name, name(op.from), name(op.to),
            has_way ? fmt::format("; go through {}", name(via)) : "");
  }
  if (op.rounding == Rounding::odd && (op.from != DType::fp32 || op.to != DType::fp16)) {
    illegal("rounding to odd is for fp32 to fp16 only");
  }
  if (op.scale != 1 && (op.from != DType::int32 || op.to != DType::fp16))
    illegal("a scale is for int32 to fp16 only");
  const Lanes lanes = lanes_of(op);
  Operands operands(rules, lanes, op.repeats, op.mask);
  operands.reads({"src", op.src, op.from, kWideStride});
  operands.writes({"dst", op.dst, op.to, kWideStride});
}

void inspect(const Compare& op, Inspector& rules) {
  const bool takes_integers =
      rules.chip.vector.register_based || (op.dtype == DType::int32 && op.relation == Relation::eq);
  require_dtype(rules.chip, takes_integers ? Types::numbers : Types::floats, op.dtype);
  const Lanes lanes = lanes_of(op, rules.chip);
  Operands operands(rules, lanes, op.repeats, op.mask);
  operands.reads({"a", op.a, op.dtype});
  if (!op.with_scalar) operands.reads({"b", op.b, op.dtype});
  rules.operand("bits", op.bits, UB);
  rules.writes(op.bits, lanes.repeats * lanes.width / 8);
}

void inspect(const Select& op, Inspector& rules) {
  require_dtype(rules.chip, Types::any, op.dtype);
  const Lanes lanes = lanes_of(op);
  Operands operands(rules, lanes, op.repeats, op.mask);
  operands.reads({"a", op.a, op.dtype});
  if (!op.with_scalar) operands.reads({"b", op.b, op.dtype});
  rules.operand("bits", op.bits, UB);
  if (lanes.repeats > 0) {
    lanes.for_each_run({0, lanes.repeats}, [&](Span repeats, Span on) {
      const Index stride = op.same_bits ? 0 : lanes.width / 8;
      rules.reads(op.bits + (repeats.begin * stride + on.begin / 8),
                  ceil_div(on.end(), 8) - on.begin / 8, repeats.size, stride);
    });
  }
  operands.writes({"dst", op.dst, op.dtype});
}

void inspect(const Reduce& op, Inspector& rules) {
  if (op.dtype != DType::fp16 && op.dtype != DType::fp32) {
    illegal("the vector unit of {} cannot reduce {}; cast to fp32 first", rules.chip.name,
            name(op.dtype));
  }
  if (op.over == Reduce::Over::pair && op.kind != Reduce::Kind::sum)
    illegal("pairs can only be summed");
  if (op.gives != Reduce::Gives::value &&
      (op.over != Reduce::Over::repeat || op.kind == Reduce::Kind::sum)) {
    illegal("only the max or min of a repeat has an index");
  }
  rules.operand("dst", op.dst, UB, std::min(op.repeat_bytes(), kBlockBytes));
  rules.field("dst_stride", op.dst_stride, kWideStride);
  const Lanes lanes = lanes_of(op);
  Operands(rules, lanes, op.repeats, op.mask)
      .reads({"src", op.src, op.dtype, kWideStride, kWideStride});
  if (lanes.repeats == 0) return;
  const Index pitch = op.dst_stride * op.repeat_bytes();
  for_each_result(op, lanes, {0, lanes.repeats}, rules.chip.vector.register_based,
                  [&](Span repeats, Span results) {
                    rules.writes(
                        op.dst + (repeats.begin * pitch + results.begin * op.result_bytes()),
                        results.size * op.result_bytes(), repeats.size, pitch);
                  });
}

void inspect(const Gather& op, Inspector& rules) {
  require_dtype(rules.chip, Types::any, op.dtype);
  rules.operand("table", op.table, UB, op.blocks ? kBlockBytes : size_of(op.dtype));
  rules.operand("offsets", op.offsets, UB);
  rules.field("table_bytes", op.table_bytes, 1, rules.chip.buffers[UB]);
  rules.field("dst's block stride", op.dst.block_stride, 1, op.blocks ? kMaxStride : 1);
  const Lanes lanes = lanes_of(op);
  Operands operands(rules, lanes, op.repeats, op.mask);
  if (lanes.repeats == 0) return;
  rules.reads(op.table, op.table_bytes);
  lanes.for_each_run({0, lanes.repeats}, [&](Span repeats, Span on) {
    const Index per_offset = op.blocks ? c0(op.dtype) : 1;
    const Index pitch = 4 * lanes.width / per_offset;
    rules.reads(op.offsets + (repeats.begin * pitch + 4 * on.begin), 4 * on.size / per_offset,
                repeats.size, pitch);
  });
  operands.writes({"dst", op.dst, op.dtype, kMaxStride, kWideStride});
  for (const Access& access : rules.footprint) {
    if (access.writes() && overlap(access.range, rules.footprint.front().range))
      illegal("dst lies in the table");
  }
}

}  // namespace cubesim

#include "cubesim/models/units/ub_banks.h"
#include "cubesim/models/units/vector.h"
#include "cubesim/sim/isa/lanes.h"
#include "cubesim/sim/isa/vector_table.h"

namespace cubesim::model {
namespace {

using Streams = std::initializer_list<BlockStream>;

Cost vector_cost(const Chip& chip, Streams reads, Streams writes, Index repeats, double cycles_each,
                 bool counts = false) {
  const Cycles overhead = chip.vector.overhead + (counts ? chip.vector.counter_overhead : 0);
  const double cycles = cycles_at_banks(chip, reads, writes, repeats, cycles_each);
  return {cycles + static_cast<double>(overhead), chip.vector.latency,
          cycles - cycles_each * static_cast<double>(repeats)};
}

}  // namespace

Cost cost(const VectorOp& op, const Footprint& /*footprint*/, const Chip& chip,
          const Modes& /*modes*/) {
  using enum VectorOpInfo::Operands;
  const VectorOpInfo& row = info(op.op);
  const Lanes lanes = lanes_of(op);
  const auto source = [&](VectorOpInfo::Operands which, const Strided& operand) {
    return row.reads(which) ? BlockStream(operand, op.dtype, lanes.reach()) : BlockStream();
  };
  return vector_cost(
      chip, {source(kA, op.a), source(kB, op.b)}, {{op.dst, op.dst_dtype(), lanes.reach()}},
      lanes.repeats,
      chip.vector.cycles.*(size_of(op.dst_dtype()) == 2 ? row.cycles_b16 : row.cycles_b32),
      op.mask.counts && row.reads(kB));
}

Cost cost(const Cast& op, const Footprint& /*footprint*/, const Chip& chip,
          const Modes& /*modes*/) {
  const Lanes lanes = lanes_of(op);
  return vector_cost(chip, {{op.src, op.from, lanes.reach()}}, {{op.dst, op.to, lanes.reach()}},
                     lanes.repeats, chip.vector.cycles.cast);
}

Cost cost(const Compare& op, const Footprint& /*footprint*/, const Chip& chip,
          const Modes& /*modes*/) {
  const Lanes lanes = lanes_of(op, chip);
  return vector_cost(
      chip,
      {{op.a, op.dtype, lanes.reach()}, {op.with_scalar ? op.a : op.b, op.dtype, lanes.reach()}},
      {}, lanes.repeats, chip.vector.cycles.simple);
}

Cost cost(const Select& op, const Footprint& /*footprint*/, const Chip& chip,
          const Modes& /*modes*/) {
  const Lanes lanes = lanes_of(op);
  return vector_cost(
      chip,
      {{op.a, op.dtype, lanes.reach()}, {op.with_scalar ? op.a : op.b, op.dtype, lanes.reach()}},
      {{op.dst, op.dtype, lanes.reach()}}, lanes.repeats, chip.vector.cycles.simple);
}

Cost cost(const Reduce& op, const Footprint& /*footprint*/, const Chip& chip,
          const Modes& /*modes*/) {
  const Chip::VectorCycles& rates = chip.vector.cycles;
  const double of_blocks = size_of(op.dtype) == 2 ? rates.block_reduce_b16 : rates.block_reduce_b32;
  const double each = op.over == Reduce::Over::repeat  ? rates.repeat_reduce
                      : op.over == Reduce::Over::block ? of_blocks
                                                       : rates.simple;
  const Lanes lanes = lanes_of(op);
  return vector_cost(chip, {{op.src, op.dtype, lanes.reach()}}, {}, lanes.repeats, each);
}

// The offsets are data, which the time may not depend on, so conflicts in the table are left out.
Cost cost(const Gather& op, const Footprint& /*footprint*/, const Chip& chip,
          const Modes& /*modes*/) {
  const Lanes lanes = lanes_of(op);
  const auto fetches = static_cast<double>(op.blocks ? kRepeatBlocks : lanes.reach());
  return vector_cost(chip, {}, {{op.dst, op.dtype, lanes.reach()}}, lanes.repeats,
                     fetches / chip.vector.gather_elements_per_cycle);
}

Cost cost(const Broadcast& op, const Footprint& /*footprint*/, const Chip& chip,
          const Modes& /*modes*/) {
  return vector_cost(
      chip, {}, {{{op.dst, op.dst_block_stride, op.dst_repeat_stride}, DType::u8, kRepeatBytes}},
      op.repeats, chip.vector.cycles.simple);
}

Cost cost(const Transpose& op, const Footprint& /*footprint*/, const Chip& chip,
          const Modes& /*modes*/) {
  return vector_cost(chip, {{{op.src}, DType::u8, kRepeatBytes}},
                     {{{op.dst}, DType::u8, kRepeatBytes}}, kFractalBytes / kRepeatBytes,
                     chip.vector.cycles.simple);
}

Cost cost(const ScatterTranspose& op, const Footprint& /*footprint*/, const Chip& chip,
          const Modes& /*modes*/) {
  const auto streams_of = [](const Address& base, const ScatterTranspose::Blocks& blocks,
                             Index stride) {
    std::array<BlockStream, kFractalRows> streams;
    for (std::size_t i = 0; i < streams.size(); ++i)
      streams[i] = {{base + blocks[i] * kBlockBytes, 0, stride}, DType::u8, 1};
    return streams;
  };
  // All of a list's blocks move on together, so one repeat shows how they meet at the banks.
  const double each = cycles_at_banks(chip, streams_of(op.src, op.src_blocks, op.src_stride),
                                      streams_of(op.dst, op.dst_blocks, op.dst_stride), 1,
                                      2 * chip.vector.cycles.simple);
  return {each * static_cast<double>(op.repeats) + static_cast<double>(chip.vector.overhead),
          chip.vector.latency,
          (each - 2 * chip.vector.cycles.simple) * static_cast<double>(op.repeats)};
}

}  // namespace cubesim::model

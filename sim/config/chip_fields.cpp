#include "cubesim/sim/config/chip_fields.h"

#include <bit>

#include "cubesim/sim/support/text.h"

namespace cubesim {
namespace {

constexpr double kMinRate = 0.01;
constexpr double kMaxRate = 1e9;

ChipField rate(std::string key, double& value) {
  return {std::move(key), &value, kMinRate, kMaxRate};
}
// A rate of 0 says that the chip lacks the feature.
ChipField optional_rate(std::string key, double& value) {
  return {std::move(key), &value, kMinRate, kMaxRate, false, true};
}
ChipField unit(std::string key, Index& value) { return {std::move(key), &value, 32, 65536, true}; }

void add_buffers_and_paths(Chip& chip, std::vector<ChipField>& fields) {
  for (const Space buffer : kBuffers) {
    fields.push_back({"buffers." + lowercase(name(buffer)), &chip.buffers[buffer], 512, 1 << 26});
  }
  constexpr std::array<std::pair<Space, Space>, 15> kPaths{{{GM, L1},
                                                            {GM, L0A},
                                                            {GM, L0B},
                                                            {GM, UB},
                                                            {L1, GM},
                                                            {L0C, GM},
                                                            {UB, GM},
                                                            {L1, L0A},
                                                            {L1, L0B},
                                                            {L1, BT},
                                                            {L1, FB},
                                                            {L0C, L1},
                                                            {L0C, UB},
                                                            {UB, L1},
                                                            {UB, UB}}};
  for (const auto& [from, to] : kPaths) {
    Chip::Path& path = chip.paths[from][to];
    const std::string key = lowercase(fmt::format("paths.{}_to_{}.", name(from), name(to)));
    fields.push_back(optional_rate(key + "bytes_per_cycle", path.bytes_per_cycle));
    fields.push_back({key + "latency", &path.latency});
    if (from != GM && to != GM) fields.push_back({key + "overhead", &path.overhead});
  }
}

}  // namespace

void ChipField::set(std::string_view text) const {
  if (const auto* flag = std::get_if<bool*>(&value)) {
    **flag = parse_boolean(text);
  } else if (const auto* layout = std::get_if<LayoutKind*>(&value)) {
    **layout = parse_layout(text);
    if (**layout != LayoutKind::zZ && **layout != LayoutKind::zN)
      refuse("{} is not zZ or zN", text);
  } else {
    const auto* whole = std::get_if<Index*>(&value);
    const double number = whole ? static_cast<double>(** whole = parse_integer(text))
                                : *std::get<double*>(value) = parse_real(text);
    if ((number < min || number > max) && !(may_be_zero && number == 0)) {
      refuse("{} is out of range; it must be from {} to {}", text, min, max);
    }
    if (power_of_two && !std::has_single_bit(static_cast<std::uint64_t>(number))) {
      refuse("{} is not a power of two", text);
    }
  }
}

std::vector<ChipField> fields_of(Chip& chip) {
  std::vector<ChipField> fields{
      {"cube_cores", &chip.cube_cores, 1, kMaxCubeCores},
      {"clock_mhz", &chip.clock_mhz, 1, 1e5},
      {"ieee_overflow", &chip.ieee_overflow},
      {"hbm.bytes", &chip.hbm.bytes, 1024, 0x1p44},
      rate("hbm.gb_per_s", chip.hbm.gb_per_s),
      {"hbm.efficiency", &chip.hbm.efficiency, 0.01, 1},
      {"hbm.queueing", &chip.hbm.queueing, 0, 10},
      {"hbm.burst_bytes", &chip.hbm.burst_bytes},
      {"hbm.write_cost", &chip.hbm.write_cost, 0.01, 100},
      {"hbm.burst_cycles", &chip.hbm.burst_cycles},
      {"hbm.miss_cycles", &chip.hbm.miss_cycles, 0.01},
      {"hbm.latency", &chip.hbm.latency},
      {"l2.bytes", &chip.l2.bytes, 0, 0x1p40},
      unit("l2.line_bytes", chip.l2.line_bytes),
      unit("l2.sector_bytes", chip.l2.sector_bytes),
      rate("l2.gb_per_s", chip.l2.gb_per_s),
      {"l2.efficiency", &chip.l2.efficiency, 0.01, 1},
      {"l2.queueing", &chip.l2.queueing, 0, 10},
      {"l2.write_cost", &chip.l2.write_cost, 0.01, 100},
      {"l2.same_line_cycles", &chip.l2.same_line_cycles},
      {"l2.aliasing_cost", &chip.l2.aliasing_cost, 0, 100},
      {"link.max_ranks", &chip.link.max_ranks, 1, kMaxRanks},
      rate("link.pair_gb_per_s", chip.link.pair_gb_per_s),
      rate("link.chip_gb_per_s", chip.link.chip_gb_per_s),
      {"link.read_efficiency", &chip.link.read_efficiency, 0.01, 1},
      {"link.write_efficiency", &chip.link.write_efficiency, 0.01, 1},
      {"link.latency", &chip.link.latency},
      {"launch.fixed_us", &chip.launch.fixed_us},
      {"launch.per_core_us", &chip.launch.per_core_us},
      {"launch.code_fetch_us", &chip.launch.code_fetch_us},
      {"scalar.issue_cycles", &chip.scalar.issue_cycles, 1},
      {"scalar.tile_cycles", &chip.scalar.tile_cycles},
      {"scalar.queue_depth", &chip.scalar.queue_depth, 1, 4096},
      {"scalar.ub_cycles", &chip.scalar.ub_cycles, 1},
      {"scalar.gm_cycles", &chip.scalar.gm_cycles, 1},
      {"sync.flag_cycles", &chip.sync.flag_cycles},
      {"sync.cross_core_latency", &chip.sync.cross_core_latency},
      {"sync.cross_wait_in_pipe", &chip.sync.cross_wait_in_pipe},
      {"sync.pair_flags", &chip.sync.pair_flags},
      {"mte.min_gm_cycles", &chip.mte.min_gm_cycles, 1},
      {"mte.request_cycles", &chip.mte.request_cycles},
      {"mte.fragment_cycles", &chip.mte.fragment_cycles},
      {"mte.misaligned_read_cycles", &chip.mte.misaligned_read_cycles},
      {"mte.misaligned_write_cycles", &chip.mte.misaligned_write_cycles},
      {"mte.nd_to_nz_row_cycles", &chip.mte.nd_to_nz_row_cycles},
      {"mte.nd_to_nz_latency", &chip.mte.nd_to_nz_latency},
      {"mte.min_load_cycles", &chip.mte.min_load_cycles, 1},
      rate("mte.fill_bytes_per_cycle", chip.mte.fill_bytes_per_cycle),
      {"mte.fills_l0", &chip.mte.fills_l0},
      {"mte.load2d_v2", &chip.mte.load2d_v2},
      {"mte.img2col_turns_int8", &chip.mte.img2col_turns_int8},
      rate("mte.square_transpose_bytes_per_cycle", chip.mte.square_transpose_bytes_per_cycle),
      {"mte.bf16_bias", &chip.mte.bf16_bias},
      {"mte.bias_unit_bytes", &chip.mte.bias_unit_bytes, 32, 64, true},
      {"mte.quant_unit_bytes", &chip.mte.quant_unit_bytes, 32, 128, true},
      {"mte.negative_gm_gap", &chip.mte.negative_gm_gap},
      optional_rate("cube.k_per_cycle.fp16", chip.cube.k_per_cycle.fp16),
      optional_rate("cube.k_per_cycle.bf16", chip.cube.k_per_cycle.bf16),
      optional_rate("cube.k_per_cycle.fp32", chip.cube.k_per_cycle.fp32),
      optional_rate("cube.k_per_cycle.hf32", chip.cube.k_per_cycle.hf32),
      optional_rate("cube.k_per_cycle.int8", chip.cube.k_per_cycle.int8),
      {"cube.overhead", &chip.cube.overhead},
      {"cube.latency", &chip.cube.latency},
      {"cube.ordered_fractals", &chip.cube.ordered_fractals},
      {"cube.hf32_mantissa_bits", &chip.cube.hf32_mantissa_bits, 1, 22},
      {"cube.l0a_layout", &chip.cube.l0a_layout},
      {"cube.gemv_optional", &chip.cube.gemv_optional},
      rate("fixpipe.elements_per_cycle", chip.fixpipe.elements_per_cycle),
      {"fixpipe.row_cycles", &chip.fixpipe.row_cycles},
      {"fixpipe.pre_shift", &chip.fixpipe.pre_shift},
      {"fixpipe.nz2dn", &chip.fixpipe.nz2dn},
      {"fixpipe.scaled_floats", &chip.fixpipe.scaled_floats},
      {"fixpipe.any_form_to_l1", &chip.fixpipe.any_form_to_l1},
      {"fixpipe.nz_pitch_in_elements", &chip.fixpipe.nz_pitch_in_elements},
      {"fixpipe.max_nd_rows", &chip.fixpipe.max_nd_rows, 16, 65535},
      unit("fixpipe.src_matrix_unit_bytes", chip.fixpipe.src_matrix_unit_bytes),
      {"fixpipe.max_src_matrix_pitch", &chip.fixpipe.max_src_matrix_pitch, 1, 65535},
      {"fixpipe.max_dst_matrix_pitch", &chip.fixpipe.max_dst_matrix_pitch, 1, 0x1p32},
      {"vector.in_order", &chip.vector.in_order},
      {"vector.bf16", &chip.vector.bf16},
      {"vector.register_based", &chip.vector.register_based},
      {"vector.overhead", &chip.vector.overhead},
      {"vector.counter_overhead", &chip.vector.counter_overhead},
      {"vector.latency", &chip.vector.latency},
      rate("vector.gather_elements_per_cycle", chip.vector.gather_elements_per_cycle),
      rate("vector.cycles.simple", chip.vector.cycles.simple),
      rate("vector.cycles.multiply_add", chip.vector.cycles.multiply_add),
      rate("vector.cycles.div_b16", chip.vector.cycles.div_b16),
      rate("vector.cycles.div_b32", chip.vector.cycles.div_b32),
      rate("vector.cycles.exp_b16", chip.vector.cycles.exp_b16),
      rate("vector.cycles.exp_b32", chip.vector.cycles.exp_b32),
      rate("vector.cycles.reciprocal", chip.vector.cycles.reciprocal),
      rate("vector.cycles.cast", chip.vector.cycles.cast),
      rate("vector.cycles.block_reduce_b16", chip.vector.cycles.block_reduce_b16),
      rate("vector.cycles.block_reduce_b32", chip.vector.cycles.block_reduce_b32),
      rate("vector.cycles.repeat_reduce", chip.vector.cycles.repeat_reduce),
      {"vector.banks.groups", &chip.vector.banks.groups, 1, 32, true},
      {"vector.banks.per_group", &chip.vector.banks.per_group, 1, 4},
      {"vector.banks.interleave_bytes", &chip.vector.banks.interleave_bytes, 32, 1 << 26, true},
      {"vector.banks.reads_per_group", &chip.vector.banks.reads_per_group, 1, 2},
  };
  add_buffers_and_paths(chip, fields);
  return fields;
}

}  // namespace cubesim

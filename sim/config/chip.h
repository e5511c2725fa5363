#pragma once

#include <string>
#include <vector>

#include "cubesim/sim/config/hardware.h"
#include "cubesim/sim/config/setting.h"
#include "cubesim/sim/data/cube_tile.h"

namespace cubesim {

/// A chip profile. configs/chips/910b2.yaml explains each value.
struct Chip {
  struct Path {
    double bytes_per_cycle = 0;  // 0 where the chip has no such path
    Cycles overhead = 0;
    Cycles latency = 0;
  };

  /// Cycles for one repeat, without bank conflicts.
  struct VectorCycles {
    double simple, multiply_add, div_b16, div_b32, exp_b16, exp_b32, reciprocal, cast;
    double block_reduce_b16, block_reduce_b32, repeat_reduce;
  };
  struct Banks {
    Index groups, per_group, interleave_bytes, reads_per_group;
    bool operator==(const Banks&) const = default;
  };

  std::string name;
  Index cube_cores = 0;
  double clock_mhz = 0;
  bool ieee_overflow = true;
  PerSpace<Index> buffers{};
  PerSpace<PerSpace<Path>> paths{};  // [from][to]

  struct {
    Index bytes;
    double gb_per_s;
    double efficiency;
    double queueing;
    double burst_bytes;
    double write_cost;
    double burst_cycles;
    double miss_cycles;
    Cycles latency;
  } hbm{};
  struct {
    Index bytes;
    Index line_bytes;
    Index sector_bytes;
    double gb_per_s;
    double efficiency;
    double queueing;
    double write_cost;
    double same_line_cycles;
    double aliasing_cost;
  } l2{};
  struct {
    Index max_ranks;
    double pair_gb_per_s;
    double chip_gb_per_s;
    double read_efficiency;
    double write_efficiency;
    Cycles latency;
  } link{};
  struct {
    double fixed_us;
    double per_core_us;
    double code_fetch_us;
  } launch{};
  struct {
    Cycles issue_cycles;
    Cycles tile_cycles;
    Index queue_depth;
    Cycles ub_cycles;
    Cycles gm_cycles;
  } scalar{};
  struct {
    Cycles flag_cycles;
    Cycles cross_core_latency;
    bool cross_wait_in_pipe;
    bool pair_flags;
  } sync{};
  struct {
    Cycles min_gm_cycles;
    double request_cycles;
    double fragment_cycles;
    double misaligned_read_cycles;
    double misaligned_write_cycles;
    double nd_to_nz_row_cycles;
    Cycles nd_to_nz_latency;
    Cycles min_load_cycles;
    double fill_bytes_per_cycle;
    bool fills_l0;
    bool load2d_v2;
    bool img2col_turns_int8;
    double square_transpose_bytes_per_cycle;
    bool bf16_bias;
    Index bias_unit_bytes;
    Index quant_unit_bytes;
    bool negative_gm_gap;
  } mte{};
  struct {
    struct {
      double fp16, bf16, fp32, hf32, int8;
    } k_per_cycle;
    Cycles overhead;
    Cycles latency;
    Index ordered_fractals;
    Index hf32_mantissa_bits;
    LayoutKind l0a_layout;
    bool gemv_optional;
  } cube{};
  struct {
    double elements_per_cycle;
    double row_cycles;
    bool pre_shift;
    bool nz2dn;
    bool scaled_floats;
    bool any_form_to_l1;
    bool nz_pitch_in_elements;
    Index max_nd_rows;
    Index src_matrix_unit_bytes;
    Index max_src_matrix_pitch;
    Index max_dst_matrix_pitch;
  } fixpipe{};
  struct {
    bool in_order;
    bool bf16;
    bool register_based;
    Cycles overhead;
    Cycles counter_overhead;
    Cycles latency;
    double gather_elements_per_cycle;
    VectorCycles cycles;
    Banks banks;
  } vector{};

  Index largest_request_bytes() const { return 4 * l2.sector_bytes; }
  /// Refuses more chips than the links can join.
  void check_ranks(Index ranks) const;
  Index vector_cores() const { return kVectorCoresPerCube * cube_cores; }
  double microseconds(Cycles cycles) const { return static_cast<double>(cycles) / clock_mhz; }
  double bytes_per_cycle(double gb_per_s) const { return gb_per_s * 1000 / clock_mhz; }
  /// How much of k one 16 x 16 result advances in a cycle; 0 for a dtype that the cube lacks.
  double k_per_cycle(DType dtype, bool hf32 = false) const;
  double peak_flops_per_cycle(DType dtype, bool hf32 = false) const {
    return static_cast<double>(2 * kFractalRows * kFractalRows * cube_cores) *
           k_per_cycle(dtype, hf32);
  }
  CubeBytes cube_buffers() const {
    return {buffers[L1], buffers[L0A], buffers[L0B], buffers[L0C], buffers[BT], buffers[FB]};
  }
};

inline constexpr std::string_view kDefaultChip = "910b2";

/// A stock chip by name, or a YAML file, with `overrides` (keys such as `l2.bytes`) on top.
Chip load_chip(const std::string& name_or_file, const std::vector<Setting>& overrides = {});
std::vector<std::string> stock_chip_names();
bool is_chip_file(const std::string& name_or_file);
/// A profile's file and those that it extends. A stock chip has none.
std::vector<std::string> files_of_chip(const std::string& name_or_file);
/// What to pass to load_chip for a chip that is named in the file `written_in`.
std::string locate_chip(const std::string& name_or_file, const std::string& written_in);

}  // namespace cubesim

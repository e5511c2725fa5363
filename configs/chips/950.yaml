# Ascend 950PR (9589). 910b2.yaml explains the keys and the marks.

cube_cores: 32                  # documented
clock_mhz: 1650                 # documented
ieee_overflow: true             # assumed

hbm:
  bytes: 137438953472           # documented
  gb_per_s: 1640                # assumed: it is quoted as 1.6 TB/s, yet cores stream 1630 GB/s
  efficiency: 1                 # fitted
  queueing: 0.0871              # fitted
  burst_bytes: 1.1              # fitted
  write_cost: 1.34              # fitted
  burst_cycles: 0               # assumed: no measurement shows any
  miss_cycles: 1.66             # fitted
  latency: 166                  # fitted

l2:
  bytes: 134217728              # documented
  line_bytes: 128               # assumed: it reads memory in such units, and short rows gain nothing
  sector_bytes: 128             # documented, second-hand
  gb_per_s: 8800                # documented: in theory
  efficiency: 0.653             # fitted
  queueing: 0.309               # fitted
  write_cost: 1                 # fitted
  same_line_cycles: 0.0639      # fitted
  aliasing_cost: 0              # assumed: nothing was measured past 16 KiB

link:
  max_ranks: 8                  # assumed
  pair_gb_per_s: 1000           # assumed: through a switch
  chip_gb_per_s: 1000           # documented, second-hand: 2 TB/s, taken as both ways summed
  read_efficiency: 0.74         # assumed: as on A3
  write_efficiency: 0.62        # assumed: as on A3
  latency: 660                  # assumed: as on A2

launch:
  fixed_us: 1.2                 # measured: empty kernels
  per_core_us: 0.015            # measured: the same
  code_fetch_us: 0.0164         # fitted

buffers:
  l1: 524288                    # documented
  l0a: 65536                    # documented
  l0b: 65536                    # documented
  l0c: 262144                   # documented
  ub: 262144                    # documented
  bt: 4096                      # documented
  fb: 4096                      # documented

paths:
  gm_to_l1:
    bytes_per_cycle: 121        # measured; the profiler assumes 106
    latency: 100                # measured: a small transfer takes 139, min_gm_cycles included
  gm_to_l0a:
    bytes_per_cycle: 0          # documented
    latency: 0                  # documented
  gm_to_l0b:
    bytes_per_cycle: 0          # documented
    latency: 0                  # documented
  gm_to_ub:
    bytes_per_cycle: 106        # documented
    latency: 178                # measured
  l1_to_gm:
    bytes_per_cycle: 0          # documented
    latency: 0                  # documented
  l0c_to_gm:
    bytes_per_cycle: 93         # measured; the profiler assumes 85
    latency: 97                 # measured
  ub_to_gm:
    bytes_per_cycle: 86         # documented
    latency: 239                # measured
  l1_to_l0a:
    bytes_per_cycle: 256        # documented
    overhead: 0                 # measured
    latency: 20                 # assumed
  l1_to_l0b:
    bytes_per_cycle: 256        # documented
    overhead: 0                 # measured
    latency: 20                 # assumed
  l1_to_bt:
    bytes_per_cycle: 32         # documented
    overhead: 0                 # assumed
    latency: 20                 # assumed
  l1_to_fb:
    bytes_per_cycle: 32         # documented
    overhead: 15                # measured
    latency: 20                 # assumed
  l0c_to_l1:
    bytes_per_cycle: 128        # documented
    overhead: 0                 # assumed
    latency: 20                 # assumed
  l0c_to_ub:
    bytes_per_cycle: 128        # documented: to each vector core
    overhead: 0                 # assumed
    latency: 20                 # assumed
  ub_to_l1:
    bytes_per_cycle: 128        # documented
    overhead: 0                 # assumed
    latency: 20                 # assumed
  ub_to_ub:
    bytes_per_cycle: 256        # assumed
    overhead: 23                # assumed: as for vector instructions
    latency: 12                 # assumed

scalar:
  ub_cycles: 10                 # assumed
  gm_cycles: 50                 # assumed
  issue_cycles: 3               # assumed: as on A2
  tile_cycles: 10               # fitted
  queue_depth: 32               # assumed: as on A2

sync:
  pair_flags: true              # documented
  flag_cycles: 1                # assumed: as on A2
  cross_core_latency: 600       # assumed: about as on A2
  cross_wait_in_pipe: true      # documented

mte:
  min_gm_cycles: 39             # measured
  request_cycles: 0.54          # fitted
  fragment_cycles: 0            # fitted
  misaligned_read_cycles: 0     # fitted
  misaligned_write_cycles: 23.2 # fitted
  nd_to_nz_row_cycles: 0.0294   # fitted
  nd_to_nz_latency: 100         # fitted
  min_load_cycles: 7            # measured
  fill_bytes_per_cycle: 256     # assumed
  fills_l0: false               # documented
  load2d_v2: true               # documented
  img2col_turns_int8: true      # documented
  square_transpose_bytes_per_cycle: 128  # documented
  bf16_bias: true               # documented
  bias_unit_bytes: 32           # documented
  quant_unit_bytes: 64          # documented
  negative_gm_gap: true         # documented

cube:
  k_per_cycle:
    fp16: 16                    # documented
    bf16: 16                    # documented
    fp32: 1                     # documented
    hf32: 8                     # documented
    int8: 32                    # documented
  overhead: 0                   # measured: 0.3
  latency: 21                   # assumed: as on A2
  ordered_fractals: 10          # documented
  hf32_mantissa_bits: 10        # documented
  l0a_layout: zN                # documented
  gemv_optional: true           # documented

fixpipe:
  elements_per_cycle: 64        # documented
  row_cycles: 1.6               # fitted
  pre_shift: false              # documented
  nz2dn: true                   # documented
  scaled_floats: true           # documented
  any_form_to_l1: true          # documented
  nz_pitch_in_elements: true    # documented
  max_nd_rows: 65535            # documented
  src_matrix_unit_bytes: 64     # documented
  max_src_matrix_pitch: 65535   # documented
  max_dst_matrix_pitch: 4294967295  # documented

vector:
  in_order: true                # assumed
  bf16: true                    # documented
  register_based: true          # documented
  overhead: 23                  # documented: the start of a vector function, in the vendor's model
  counter_overhead: 0           # assumed
  latency: 12                   # documented: its drain
  gather_elements_per_cycle: 5  # assumed: as on A2
  cycles:
    simple: 1                   # documented
    multiply_add: 1             # documented
    div_b16: 8                  # documented
    div_b32: 4                  # documented
    exp_b16: 8                  # documented
    exp_b32: 4                  # documented
    reciprocal: 4               # assumed: as a division
    cast: 1                     # documented: 32 to 64 lanes a cycle
    block_reduce_b16: 1         # assumed
    block_reduce_b32: 1         # assumed
    repeat_reduce: 1            # documented
  banks:
    groups: 8                   # documented
    per_group: 2                # documented
    interleave_bytes: 256       # documented
    reads_per_group: 2          # documented

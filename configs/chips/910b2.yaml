# Ascend 910B2 (Atlas A2). This file explains every key; docs/chips.md lists the sources.
# Each value is marked:
#   documented  by the vendor: a manual, a platform file, or a constant in its code
#   measured    on a board, by someone who published it
#   fitted      to published measurements
#   assumed     here, for want of either
# Times are in core cycles, sizes in bytes, and GB is 10^9 bytes.

cube_cores: 24                  # documented; each comes with two vector cores
clock_mhz: 1800                 # documented
ieee_overflow: true             # assumed: CTRL[48] at the start, so that NaN is not hidden

hbm:
  bytes: 68719476736            # documented
  gb_per_s: 1600                # documented; other vendor texts say 1750
  efficiency: 0.97              # fitted: of gb_per_s
  queueing: 0.0715              # fitted: how far a load below that slows requests
  burst_bytes: 73.6             # fitted: what opening a page takes of the bandwidth
  write_cost: 1.85              # fitted: of a written byte, against a read one
  burst_cycles: 0.307           # fitted: what a burst that misses adds to its engine's time
  miss_cycles: 3.16             # fitted: the same for each request
  latency: 244                  # fitted: what a miss adds once

l2:
  bytes: 201326592              # documented
  line_bytes: 512               # documented
  sector_bytes: 128             # documented: the smallest request
  gb_per_s: 7780                # documented: in theory
  efficiency: 0.578             # fitted: of gb_per_s, for reads
  queueing: 0.0235              # fitted: as for HBM
  write_cost: 1.59              # fitted: writes have a bandwidth of their own, smaller by this
  same_line_cycles: 0.397       # fitted: for each request and each other core at its line
  aliasing_cost: 0.583          # fitted: more load from rows 32 KiB apart

# Between chips. In a mesh, as here, a chip's rate is that of all its pairs; behind a switch one
# pair can have all of it.
link:
  max_ranks: 8                  # documented, second-hand: a full mesh of eight
  pair_gb_per_s: 28             # documented, second-hand: each way
  chip_gb_per_s: 196            # documented, second-hand: each way
  read_efficiency: 0.91         # measured: of a pair's rate
  write_efficiency: 0.66        # measured: the same, between one-way writes and collectives
  latency: 660                  # measured: what a remote access or a signal adds

launch:
  fixed_us: 0.58                # measured: empty kernels on a 910B4
  per_core_us: 0.041            # measured: the same
  code_fetch_us: 0.259          # fitted: for each other core that fetches the code

buffers:
  l1: 524288                    # documented
  l0a: 65536                    # documented
  l0b: 65536                    # documented
  l0c: 131072                   # documented
  ub: 196608                    # documented
  bt: 1024                      # documented
  fb: 2048                      # documented: the region for quant words

# A rate of 0 means that the chip has no such path. Overhead keeps the pipe busy; latency only
# delays the result.
paths:
  gm_to_l1:
    bytes_per_cycle: 153        # documented
    latency: 154                # measured: a small transfer takes 175, min_gm_cycles included
  gm_to_l0a:
    bytes_per_cycle: 153        # measured: about as gm_to_l1
    latency: 154                # assumed
  gm_to_l0b:
    bytes_per_cycle: 153        # measured: about as gm_to_l1
    latency: 154                # assumed
  gm_to_ub:
    bytes_per_cycle: 128        # documented
    latency: 204                # measured
  l1_to_gm:
    bytes_per_cycle: 116        # documented
    latency: 129                # assumed: as ub_to_gm
  l0c_to_gm:
    bytes_per_cycle: 121        # documented
    latency: 69                 # measured
  ub_to_gm:
    bytes_per_cycle: 108        # documented
    latency: 129                # measured
  l1_to_l0a:
    bytes_per_cycle: 256        # documented
    overhead: 2                 # measured
    latency: 20                 # assumed
  l1_to_l0b:
    bytes_per_cycle: 128        # documented
    overhead: 2                 # measured
    latency: 20                 # assumed
  l1_to_bt:
    bytes_per_cycle: 32         # documented
    overhead: 0                 # measured
    latency: 20                 # assumed
  l1_to_fb:
    bytes_per_cycle: 32         # documented
    overhead: 15                # measured
    latency: 20                 # assumed
  l0c_to_l1:
    bytes_per_cycle: 128        # documented: 64 elements
    overhead: 2                 # assumed
    latency: 20                 # assumed
  l0c_to_ub:
    bytes_per_cycle: 0          # documented
    overhead: 0                 # documented
    latency: 0                  # documented
  ub_to_l1:
    bytes_per_cycle: 0          # documented
    overhead: 0                 # documented
    latency: 0                  # documented
  ub_to_ub:
    bytes_per_cycle: 256        # measured
    overhead: 22                # assumed: as for vector instructions
    latency: 4                  # assumed

scalar:
  ub_cycles: 10                 # assumed: to read or write one element
  gm_cycles: 50                 # assumed: the same, through the data cache
  issue_cycles: 3               # measured: the shortest instructions follow each other so
  tile_cycles: 80               # fitted: for each load, mmad or store on the cube's tiles
  queue_depth: 32               # documented for MTE1 and M, assumed for the rest

sync:
  pair_flags: false             # documented: cross-core mode 4
  flag_cycles: 1                # documented: the vendor's cost model, also for barriers
  cross_core_latency: 636       # fitted
  cross_wait_in_pipe: false     # documented: a cross-core wait stops the scalar unit

mte:
  min_gm_cycles: 21             # measured: between back-to-back small transfers
  request_cycles: 0.5           # fitted: the least for one request
  fragment_cycles: 4.52         # fitted: more for each that misalignment adds
  misaligned_read_cycles: 7.09  # fitted: for a burst that starts inside a sector
  misaligned_write_cycles: 24   # assumed: the same, as fitted for the 950
  nd_to_nz_row_cycles: 2.39     # fitted
  nd_to_nz_latency: 0           # fitted: beyond the path's
  min_load_cycles: 1            # assumed: the shortest on-core copy
  fill_bytes_per_cycle: 256     # assumed
  fills_l0: true                # documented
  load2d_v2: false              # documented: this chip has Load2D instead
  img2col_turns_int8: false     # documented
  square_transpose_bytes_per_cycle: 256  # documented: a cap on LoadDataWithTranspose
  bf16_bias: false              # documented: whether L1 to BT widens bf16
  bias_unit_bytes: 64           # documented: of the length field of L1 to BT
  quant_unit_bytes: 128         # documented: of the length field of L1 to FB
  negative_gm_gap: false        # documented: in a padded copy

cube:
  k_per_cycle:                  # of one 16 x 16 result
    fp16: 16                    # documented
    bf16: 16                    # documented
    fp32: 4                     # documented
    hf32: 8                     # documented
    int8: 32                    # documented
  overhead: 2                   # measured: back to back
  latency: 21                   # measured: a lone mmad takes 23 over its ideal time
  ordered_fractals: 10          # documented: smaller mmads on one tile need a barrier
  hf32_mantissa_bits: 11        # documented
  l0a_layout: zZ                # documented
  gemv_optional: false          # documented: with m = 1, A is always read as a plain row

fixpipe:
  elements_per_cycle: 64        # documented
  row_cycles: 2.23              # fitted: for each row that it writes to GM as ND or DN
  pre_shift: true               # documented
  nz2dn: false                  # documented
  scaled_floats: false          # documented: scaling fp32 to a float type, or int32 to bf16
  any_form_to_l1: false         # documented: to L1 it must write NZ and narrow
  nz_pitch_in_elements: false   # documented: the NZ pitch counts blocks
  max_nd_rows: 8192             # documented
  src_matrix_unit_bytes: 1024   # documented
  max_src_matrix_pitch: 512     # documented
  max_dst_matrix_pitch: 65535   # documented

vector:
  in_order: false               # documented: dependent instructions need a barrier
  bf16: false                   # documented: whether it computes in bf16
  register_based: false         # documented: the 950's wider casts, compares, shifts, reductions
  overhead: 22                  # measured: for each instruction
  counter_overhead: 16          # measured: more for two sources in counter mode
  latency: 4                    # assumed
  gather_elements_per_cycle: 5  # documented
  cycles:                       # for one repeat, without bank conflicts
    simple: 1                   # documented
    multiply_add: 2             # documented
    div_b16: 4                  # documented
    div_b32: 4                  # measured; the manual says 2
    exp_b16: 4                  # documented: also ln and sqrt
    exp_b32: 2                  # documented
    reciprocal: 1               # documented: also rsqrt
    cast: 1                     # documented
    block_reduce_b16: 7         # documented
    block_reduce_b32: 1         # documented
    repeat_reduce: 7            # documented
  banks:                        # of UB; neighbouring blocks are in neighbouring groups
    groups: 16                  # documented
    per_group: 3                # documented
    interleave_bytes: 65536     # documented: from one bank of a group to the next
    reads_per_group: 1          # documented: in one cycle

# One die of an Atlas A3 (Ascend 910C, 9391 or 9392).
extends: 910b1
cube_cores: 24                  # documented
clock_mhz: 1850                 # documented
hbm:
  gb_per_s: 1600                # documented, second-hand
link:
  max_ranks: 16                 # documented, second-hand: one server, through switches
  pair_gb_per_s: 196            # documented, second-hand
  read_efficiency: 0.74         # measured
  write_efficiency: 0.62        # measured

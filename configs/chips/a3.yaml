# One die of an Atlas A3 (Ascend 910C, 9391 or 9392).
extends: 910b1
cube_cores: 24                  # documented
clock_mhz: 1850                 # documented
hbm:
  gb_per_s: 1600                # documented, second-hand

# Ascend 910B4 (Atlas A2).
extends: 910b2
cube_cores: 20                  # documented
clock_mhz: 1650                 # documented; the platform file says 1500
hbm:
  bytes: 34359738368            # documented
  gb_per_s: 800                 # documented
l2:
  bytes: 100663296              # documented
  gb_per_s: 4000                # documented

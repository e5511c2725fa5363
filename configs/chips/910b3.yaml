# Ascend 910B3 (Atlas A2).
extends: 910b2
cube_cores: 20                  # documented
l2:
  gb_per_s: 4220                # assumed: the 910B1's, scaled by cores and clock

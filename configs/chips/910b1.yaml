# Ascend 910B1 (Atlas A2).
extends: 910b2
clock_mhz: 1850                 # documented
l2:
  gb_per_s: 8000                # documented

# Ascend 910B3 (Atlas A2).
extends: 910b2
cube_cores: 20                  # documented

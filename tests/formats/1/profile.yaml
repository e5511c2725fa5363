extends: 910b2
name: sample
cube_cores: 2
hbm:
  gb_per_s: 800
l2.bytes: 67108864

# The time of a large product with every tile given. It moves no data, so it is quick.
kernel: matmul
chip: a3
timing_only: true
params:
  m: 4096
  n: 4096
  k: 4096
  l1_m: 128
  l1_n: 256
  l1_k: 256
  l0_m: 128
  l0_n: 256
  l0_k: 64
  order: swizzle:3:1
  preload: true

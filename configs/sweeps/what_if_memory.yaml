# What a smaller L2, or another HBM, would do to one matmul.
kernel: matmul
params: {m: 1024, n: 4096, k: 2048, order: linear}
sweep:
  chip.l2.bytes: [4194304, 16777216, 201326592]
  chip.hbm.gb_per_s: {from: 400, to: 1600, step: 400}

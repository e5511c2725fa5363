# Tiles and orders for one matmul.
kernel: matmul
chip: 910b2
params: {m: 1024, n: 1024, k: 1024, A: "fp16:row", B: "fp16:column", C: "fp16:row"}
sweep:
  l1_m: {from: 32, to: 256, step: 32}
  l1_n: [128, 256]
  order: ["swizzle:3:0", "swizzle:3:1"]
derive: {l0_m: l1_m, l0_n: l1_n}
where: ["l1_m * l1_n <= 32768"]

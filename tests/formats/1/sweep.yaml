kernel: matmul
chip: profile.yaml
params: {m: 64, n: 64, k: 64}
sweep:
  l1_m: {from: 16, to: 48, step: 16}
  chip.l2.gb_per_s: [2000, 4000]
derive: {l0_m: l1_m}
where: ["l1_m != 32"]

# The projections of a transformer layer that is 2048 wide, for 16 and for 256 tokens: attention's
# output (2048 x 2048), and the feed-forward's two (2048 x 8192, and back).
kernel: matmul
params: {A: "bf16:row", B: "bf16:column"}
sweep:
  m: [16, 256]
  n: [2048, 8192]
  k: [2048, 8192]
  l1_n: [64, 96, 128, 176, 256]
derive: {l1_m: "min(m, 128)"}
where: ["n == 2048 || k == 2048"]

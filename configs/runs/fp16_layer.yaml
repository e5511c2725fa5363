# A dense layer with its weights stored n x k. Run it with
#   cubesim run configs/runs/fp16_layer.yaml
# Flags override the file: add --m 4096, or --chip 950.
kernel: matmul
chip: 910b2
params:
  m: 512
  n: 1024
  k: 768
  A: fp16:row
  B: fp16:column
  bias: true
  relu: true

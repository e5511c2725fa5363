# int8 in and out, with one scale for each column, on ragged sizes.
kernel: matmul
chip: "950"
seed: 7
params:
  m: 333
  n: 500
  k: 1000
  A: int8:row
  B: int8:nZ
  C: int8:row
  quant: vector

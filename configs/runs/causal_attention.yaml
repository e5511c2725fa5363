# Flash attention for a decoder: the cube cores multiply while the vector cores take the softmax.
kernel: attention
chip: 910b2
params:
  dtype: bf16
  heads: 6
  seq_q: 500
  seq_kv: 500
  head_dim: 64
  causal: true

kernel: matmul
chip: profile.yaml
seed: 7
l2: warm
threads: 1
params: {n: 24, B: "int8:zN", l1_stages: 1}
inputs: {a: a.npy, b: b.bin}
outputs: {c: today.npy}
trace: today.json

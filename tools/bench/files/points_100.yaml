kernel: matmul
params: {n: 256, k: 256}
sweep: {m: {from: 1, to: 100}}

kernel: matmul
params: {m: 3072, n: 3072, k: 4096}
sweep: {chip.l2.gb_per_s: {from: 4001, to: 5000}}

kernel: matmul
params: {n: 256}
sweep: {m: {from: 1, to: 100}, k: {from: 247, to: 256}}

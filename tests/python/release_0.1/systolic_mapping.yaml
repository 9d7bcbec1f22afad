version: 1
layers:
  "gemm":
    grid: [1, 1]
    block: {m: 64, k: 32, n: 64}
    order: [n, k, m]
    slots: {inputs: 3, outputs: 1}
    resident: []

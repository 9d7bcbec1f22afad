version: 1
layers:
  "gemm":
    grid: [2, 2]
    block: {m: 32, k: 32, n: 64}
    split: multicast-2d-direct
    subblock: {m: 32, n: 64}
    order: [m, n, k]
    slots: {inputs: 2, outputs: 2}
    resident: []

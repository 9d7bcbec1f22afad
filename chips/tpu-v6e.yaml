version: 1
description: Google TPU v6e (Trillium)
sources: >-
  Arrays, vector unit, HBM, peaks and links: docs.cloud.google.com/tpu/docs/v6e. Memory and the rates of
  types: JAX's tpu_info.py. Each of its two arrays is two here, and the clock is the one that then gives
  the peak. docs/accuracy.md lists the calibrated keys. The node, DRAM type and host link are estimates.
clock: 1750 MHz
energy: {nominal_clock: 1750 MHz}
technology: 5 nm
launch_cycles: 500 # as on a TPU v3
matrix: {count: 4, rows: 256, cols: 256, dataflow: ws, input: bf16, accumulate: f32, packing: 1, efficiency: 0.9}
rates: {int8: 2, uint8: 2, int4: 4}
vector: {lanes: 1024, alus: 2}
scratchpad: {size: 128 MiB}
dram: {type: hbm3, size: 32 GiB, bandwidth: 1638 GB/s, efficiency: 0.73}
host: {bandwidth: 32 GB/s}
link: {topology: torus-2d, bandwidth: 400 GB/s}
vendor: {channels: 128, resident_ports: 16 MiB}

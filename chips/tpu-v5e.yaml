version: 1
base: tpu-v6e
description: Google TPU v5e
sources: >-
  Arrays, HBM, peaks and links: docs.cloud.google.com/tpu/docs/v5e. Memory and the rates of types: JAX's
  tpu_info.py. The clock is the one that gives the peak. The rest is tpu-v6e's, and it is not compared
  with silicon.
clock: 1500 MHz
energy: {nominal_clock: 1500 MHz}
matrix: {rows: 128, cols: 128}
dram: {type: hbm2, size: 16 GiB, bandwidth: 819 GB/s}
host: {bandwidth: 16 GB/s}
link: {bandwidth: 200 GB/s}

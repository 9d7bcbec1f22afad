version: 1
base: tpu-v3
description: Google TPU v2, with both cores and their HBM taken as one memory
sources: >-
  Clock, arrays and bandwidth: notes of Google's Hot Chips 2020 talk. Capacity: JAX's tpu_info.py.
  The rest is tpu-v3's, and the fixed power is an estimate: tpu-v3's in proportion to the clock.
clock: 700 MHz
matrix: {count: 1}
dram: {size: 16 GB, bandwidth: 700 GB/s}
energy: {fixed_power_density: 0.593 W/mm2} # 92 W

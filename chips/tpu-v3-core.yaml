version: 1
description: One of the two cores of a Google TPU v3, with its half of the HBM
sources: >-
  Arrays, HBM and idle power: cloud.google.com/tpu/docs/v3. Vector unit and memory: JAX's
  tpu_info.py. Clock and ALUs: notes of Google's Hot Chips 2020 talk. Launch cost, DRAM
  efficiency and the compiler's rules are calibrated against measured cycles. The node is an estimate.
clock: 940 MHz
cores: 1
launch_cycles: 500
technology: 16 nm
matrix: {count: 2, rows: 128, cols: 128, dataflow: ws, input: bf16, accumulate: f32, packing: 1}
vector: {lanes: 1024, alus: 2}
scratchpad: {size: 16 MiB}
dram: {type: hbm2, size: 16 GiB, bandwidth: 450 GB/s, efficiency: 0.84}
vendor: {channels: 128, gap: 250}
energy: {fixed_power_density: 0.526 W/mm2} # 61.5 W

version: 1
base: a100
description: NVIDIA H100 SXM with 80 GB, as 132 cores with a static schedule
sources: >-
  Peaks, HBM and NVLink: systems/*.yaml of github.com/ai-dynamo/aiconfigurator. SMs and L2:
  device_configs of github.com/sitar-lab/NeuSight. The clock is the one that gives the peak; NeuSight
  has 1980 MHz. docs/accuracy.md lists the calibrated keys. The scratchpad, which includes the
  registers, the arrays' shape, vector unit, integer rates, node and host link are estimates.
clock: 1830 MHz
energy: {nominal_clock: 1830 MHz}
cores: 132
technology: 5 nm
stage_cycles: 2.8 us
matrix: {count: 4, rows: 16, cols: 32, packing: 2, efficiency: 0.81}
rates: {int4: 2}
vector: {lanes: 128, transcendental_cost: 16}
scratchpad: {size: 512 KiB}
shared: {size: 50 MiB, bandwidth: 10240 B/cycle}
dram: {type: hbm3, bandwidth: 3350 GB/s, efficiency: 0.88}
host: {bandwidth: 64 GB/s}
link: {bandwidth: 450 GB/s, efficiency: 0.75, latency: 0.8 us}
vendor: {attention_gap: 7 us, collective_gap: 2 us}

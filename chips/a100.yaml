version: 1
description: NVIDIA A100 SXM with 80 GB, as 108 cores with a static schedule
sources: >-
  Peak, HBM and NVLink: systems/*.yaml of github.com/ai-dynamo/aiconfigurator. SMs, clock and L2:
  device_configs of github.com/sitar-lab/NeuSight. An SM's 192 KiB and the L2's bandwidth: GA100.json of
  LLMCompass. The rates of types: NVIDIA's datasheet, as glennklockwood.com/garden/processors/A100 has
  it. docs/accuracy.md lists the calibrated keys. The 256 KiB of registers that the scratchpad
  includes, the vector unit, node and host link are estimates.
clock: 1410 MHz
energy: {nominal_clock: 1410 MHz}
cores: 108
technology: 7 nm
stage_cycles: 3.2 us # a stage is a kernel
matrix: # an SM's four tensor cores, over the 128 rows of its libraries' tiles
  rows: 128
  cols: 8
  dataflow: os
  adder_tree: true
  load_rate: 8
  input: bf16
  accumulate: f32
  packing: 1
  efficiency: 0.82
rates: {int8: 2, uint8: 2, int4: 4, tf32: 0.5}
vector: {lanes: 64, alus: 2, transcendental_cost: 8}
scratchpad: {size: 448 KiB}
shared: {size: 40 MiB, bandwidth: 5120 B/cycle}
dram: {type: hbm2, size: 80 GiB, bandwidth: 2039 GB/s, efficiency: 0.74}
host: {bandwidth: 32 GB/s}
link: {topology: switch, bandwidth: 300 GB/s, efficiency: 0.68, latency: 1 us}
vendor: # cuBLAS, FlashAttention and NCCL, with a kernel for each operator
  fuses: [operators, epilogues, rows, attention, taps]
  recomputes: false
  splits_sums: true
  attention_gap: 11 us
  collective_gap: 5 us

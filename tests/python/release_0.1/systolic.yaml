# A key in a comment is at its default.
version: 1
family: systolic
name: "tpu-v3-core"
description: ""
sources: ""
clock: 940 MHz
cores: 1
launch_cycles: 500 cycles
# stage_cycles: 20 cycles
technology: 16 nm
matrix:
  count: 2
  rows: 128
  cols: 128
  dataflow: ws
  input: bf16
  accumulate: f32
  # load_rate: 1
  # double_buffered: true
  packing: 1
  # sparsity: "1:1"
vector:
  lanes: 1024
  alus: 2
  # divide_cost: 4
  # transcendental_cost: 4
  # latency: 8 cycles
scratchpad:
  size: 16 MiB
  # bandwidth: 23.1 TB/s
dram:
  type: hbm2
  size: 16 GiB
  bandwidth: 450 GB/s
  efficiency: 0.84
  # latency: 94 cycles
  # channels: 15
  # burst: 32 B
  # shortest_run: 64 B
  # partitions: 1
  # placement: interleaved
  # remote_bandwidth: 225 GB/s
  # remote_latency: 47 cycles
shared:
  # size: 0 B
  # bandwidth: 1.8 TB/s
  # latency: 30 cycles
dma:
  # bandwidth: 1.8 TB/s
  # issue_cycles: 4 cycles
  # queue: 8
noc:
  # bandwidth: 1.8 TB/s
  # latency: 20 cycles
host:
  # bandwidth: 16 GB/s
  # latency: 1880 cycles
link:
  # bandwidth: 100 GB/s
  # latency: 940 cycles
area:
  # mac: 1197 um2
  # vector_alu: 2258 um2
  # sram_byte: 0.8457 um2
  # other: 58.05 mm2
energy:
  # mac: 0.9292 pJ
  # vector_operation: 1.318 pJ
  # scratchpad_byte: 4.192 pJ
  # shared_byte: 1.338 pJ
  # dram_byte: 31.2 pJ
  # link_byte: 0.2725 pJ
  fixed_power_density: 0.5297 W/mm2
  # fixed_power: 61.5 W

# A key in a comment is at its default.
version: 1
family: mesh
name: "wormhole-n150"
description: ""
sources: ""
clock: 1 GHz
# cores: 64
# launch_cycles: 0 cycles
stage_cycles: 500 cycles
technology: 12 nm
architecture: wormhole
matrix:
  # count: 8
  # rows: 16
  # cols: 16
  # input: bf16
  accumulate: f32
  fidelity: HiFi4
  # dst_size: 16 KiB
  unpack_bandwidth: 49 GB/s
  # pack_bandwidth: 32 GB/s
  product_overhead: 3
  block_cycles: 100 cycles
vector:
  # lanes: 32
  # alus: 1
  # divide_cost: 4
  # transcendental_cost: 4
  # latency: 8 cycles
scratchpad:
  size: 1401888 B
  # bandwidth: 256 GB/s
  reserved: 97248 B
dram:
  type: gddr6
  size: 12 GiB
  bandwidth: 288 GB/s
  efficiency: 0.92
  latency: 100 cycles
  burst: 32 B
  # shortest_run: 64 B
  banks: "(0,11) (0,1) (0,5) (0,7) (5,1) (5,11) (5,2) (5,9) (5,8) (5,3) (5,5) (5,7)"
  mixed_write_efficiency: 0.33
  page_cycles: 12 cycles
dma:
  issue_cycles: 24 cycles
  # queue: 8
noc:
  bandwidth: 30 GB/s
  latency: 70 cycles
  hop_cycles: 9 cycles
  multicast_cycles: 150 cycles
  # dynamic_channels: false
host:
  # bandwidth: 16 GB/s
  # latency: 2000 cycles
link:
  # bandwidth: 100 GB/s
  # latency: 1000 cycles
area:
  # mac: 827.4 um2
  # vector_alu: 1584 um2
  # sram_byte: 0.5955 um2
  # other: 165.1 mm2
energy:
  # mac: 0.7933 pJ
  # vector_operation: 1.129 pJ
  # scratchpad_byte: 3.093 pJ
  # dram_byte: 60 pJ
  # link_byte: 1.013 pJ
  # fixed_power_density: 0.1 W/mm2
  # fixed_power: 33.02 W
mesh:
  width: 10
  height: 12
  columns: "1-4 6-9"
  rows: "1-5 7-11"
  # harvested_columns: ""
  harvested_rows: "11"
  dispatch: row

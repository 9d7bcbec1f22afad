version: 1
description: NVIDIA's open NVDLA in its large configuration, with 32 adder trees of 64 int8 products
sources: >-
  Array, 16 banks of 64 B by 512, lanes and 256-bit port: spec/defs/nv_large.spec in
  github.com/nvdla/hw. Accumulators: the assembly and delivery groups in unit_description.rst of
  github.com/nvdla/doc. The clock, node, load rate, ALUs and DRAM are estimates.
clock: 1 GHz
technology: 16 nm
matrix:
  rows: 64
  cols: 32
  dataflow: ws
  adder_tree: true
  input: int8
  accumulate: int32
  packing: 1
  load_rate: 2
vector: {lanes: 16, alus: 4}
scratchpad: {size: 512 KiB, bandwidth: 1024 B/cycle}
accumulators: {size: 32 KiB, bandwidth: 320 B/cycle}
dram: {type: lpddr4, size: 4 GiB, channels: 4}
dma: {bandwidth: 32 B/cycle}

version: 1
description: A 16x16 int8 array like Gemmini's default, on one DDR4 channel
sources: >-
  Array, 256 KiB of scratchpad, 64 KiB of accumulators and 128-bit bus: defaultConfig in a copy of
  Configs.scala from github.com/ucb-bar/gemmini. The memories differ by revision: 0064b94 has 128 KiB
  of each. The clock, node, vector unit and DRAM are estimates.
clock: 1 GHz
technology: 22 nm
matrix: {rows: 16, cols: 16, dataflow: ws, input: int8, accumulate: int32, packing: 1}
vector: {lanes: 16}
scratchpad: {size: 320 KiB}
dram: {type: ddr4, size: 4 GiB}
dma: {bandwidth: 16 B/cycle}

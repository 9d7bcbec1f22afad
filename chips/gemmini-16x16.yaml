version: 1
description: A 16x16 int8 array like Gemmini's default, as it runs on FireSim
sources: >-
  Array, 256 KiB of scratchpad, 64 KiB of accumulators and 128-bit bus: defaultConfig in a copy of
  Configs.scala from github.com/ucb-bar/gemmini. The memories differ by revision: 0064b94 has 128 KiB
  of each. The launch and the DRAM's efficiency are calibrated against cycles measured on the RTL.
  The clock, node, vector unit and DRAM are estimates.
clock: 1 GHz
technology: 22 nm
launch_cycles: 1000
matrix: {rows: 16, cols: 16, dataflow: ws, input: int8, accumulate: int32, packing: 1}
vector: {lanes: 16}
scratchpad: {size: 256 KiB, operands: [a, b, c, other]}
accumulators: {size: 64 KiB}
dram: {type: ddr4, size: 4 GiB, efficiency: 0.265}
dma: {bandwidth: 16 B/cycle}

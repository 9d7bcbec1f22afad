version: 1
description: MIT's Eyeriss, a row-stationary array of 168 cells for 16-bit convolutions
sources: >-
  Chen et al., JSSC 52(1), 2017. The array, clock, 108 KiB of buffer, 261 words of registers and idle
  power are as the tests of github.com/stanford-mast/nn_dataflow describe that chip. f16 stands for
  its 16-bit fixed point, at int16's energy. The node, the filters' share of the buffer, the widths of
  its buses, the vector unit and the DRAM are estimates.
clock: 200 MHz
technology: 65 nm
matrix:
  rows: 12
  cols: 14
  dataflow: rs
  input: f16
  accumulate: f16
  packing: 1
  load_rate: 4
  double_buffered: false
vector: {lanes: 4}
scratchpad: {size: 100 KiB, bandwidth: 32 B/cycle}
weights: {size: 8 KiB, bandwidth: 16 B/cycle}
registers: {size: 522 B}
dram: {type: ddr3, size: 1 GiB, bandwidth: 480 MB/s, efficiency: 1, burst: 8 B, shortest_run: 8 B}
energy: {mac: 0.75 pJ, fixed_power_density: 1.778 mW/mm2} # 30 mW

version: 1
description: Google's first TPU, an int8 inference chip with DDR3
sources: >-
  Jouppi et al., ISCA 2017 (arXiv:1704.04760). The scratchpad is the 24 MiB buffer and the 4 MiB of
  accumulators. The fixed power follows from 40 W at full load and 88% of it at a tenth. The vector
  unit is an estimate: a lane for each column.
clock: 700 MHz
technology: 28 nm
matrix: {rows: 256, cols: 256, dataflow: ws, input: int8, accumulate: int32, packing: 1}
vector: {lanes: 256}
scratchpad: {size: 28 MiB}
dram: {type: ddr3, size: 8 GiB, bandwidth: 34 GB/s}
energy: {fixed_power_density: 0.2523 W/mm2} # 34.7 W

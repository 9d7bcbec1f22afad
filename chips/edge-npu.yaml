version: 1
description: A small NPU for phones and cameras, 4 TOPS in int8 and 2 TFLOP/s in f16
sources: An example, not a product. Every figure is an estimate.
clock: 1 GHz
technology: 7 nm
matrix: {rows: 32, cols: 32, dataflow: os, input: f16, accumulate: f32, packing: 2}
vector: {lanes: 64}
scratchpad: {size: 2 MiB}
dram: {type: lpddr5, size: 4 GiB, channels: 2}

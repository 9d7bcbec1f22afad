version: 1
base: systolic.yaml
name: typed
clock: 500 MHz
matrix: {rows: 16, cols: 8, dataflow: os}
dram.latency: 200 ns
dram.bandwidth: 32 B/cycle

version: 1
family: mesh
architecture: wormhole
description: Tenstorrent Wormhole n150, with the 8 by 8 cores that a program may use
sources: >-
  Mesh, banks, L1 and Dst: TT-Metalium 0.59.0's descriptors and tenstorrent/tt-isa-documentation.
  Which row is harvested differs by chip. Link rate and the latency within a node: tenstorrent/tt-npe.
  The vendor keys imitate TT-NN. docs/accuracy.md lists the calibrated keys. The node is an estimate.
clock: 1 GHz
technology: 12 nm
stage_cycles: 500
mesh: {width: 10, height: 12, columns: 1-4 6-9, rows: 1-5 7-11, harvested_rows: 11, dispatch: row}
noc: {bandwidth: 30 B/cycle, latency: 70, hop_cycles: 9, multicast_cycles: 150}
dma: {issue_cycles: 24}
matrix:
  fidelity: HiFi4
  accumulate: f32
  unpack_bandwidth: 49 B/cycle
  product_overhead: 3
  block_cycles: 100
vector: {lanes: 16} # it has 32, and an operation takes about two cycles
scratchpad: {size: 1401888, reserved: 97248}
dram:
  type: gddr6
  size: 12 GiB
  bandwidth: 288 GB/s
  efficiency: 0.92
  latency: 100
  page_cycles: 12
  mixed_write_efficiency: 0.33
  burst: 32
  banks: (0,11) (0,1) (0,5) (0,7) (5,1) (5,11) (5,2) (5,9) (5,8) (5,3) (5,5) (5,7)
vendor:
  fuses: [operators, epilogues, rows, attention, taps]
  recomputes: false
  keeps_values: true
  halos: true
  dense_groups: true
  gap: 660 ns
  formula_gap: 3000
  reduction_gap: 18000
  pass_gap: 3 ms

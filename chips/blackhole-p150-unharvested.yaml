version: 1
family: mesh
architecture: blackhole
description: Tenstorrent Blackhole p150 on early firmware, with 13 by 10 usable cores
sources: >-
  Mesh, banks, L1 and Dst: TT-Metalium 0.59.0's descriptors and tenstorrent/tt-isa-documentation.
  Clock and DRAM: Tenstorrent's card specifications. Link rate and the latency within a node:
  tenstorrent/tt-npe. DRAM efficiency and the unpackers' rate are Wormhole's documented ones.
  The vendor keys imitate TT-NN. docs/accuracy.md lists the calibrated keys. The node is an estimate.
clock: 1.35 GHz
technology: 6 nm
stage_cycles: 500
mesh: {width: 17, height: 12, columns: 1-7 10-16, rows: 2-11, dispatch: column}
noc: {bandwidth: 60.9 B/cycle, latency: 65, hop_cycles: 9, multicast_cycles: 300}
dma: {issue_cycles: 25}
matrix:
  fidelity: HiFi4
  accumulate: f32
  unpack_bandwidth: 80 B/cycle
  product_overhead: 2.2
  block_cycles: 100
vector: {lanes: 16} # it has 32, and an operation takes about two cycles
scratchpad: {size: 1474560, reserved: 98304}
dram:
  type: gddr6
  size: 34225520640
  bandwidth: 512 GB/s
  efficiency: 0.92
  latency: 90
  page_cycles: 6
  burst: 64
  banks: (0,11) (0,3) (0,8) (0,6) (9,11) (9,3) (9,8) (9,6)
energy: {nominal_clock: 1.35 GHz}
vendor:
  fuses: [operators, epilogues, rows, attention, taps]
  recomputes: false
  keeps_values: true
  halos: true
  dense_groups: true
  gap: 660 ns
  formula_gap: 1200
  reduction_gap: 8700
  pass_gap: 3 ms

version: 1
family: vtpu
description: The open vTPU design, with two cores of four 16x16 matrix units that work an element at a time
sources: >-
  Units, memories and cycle costs: the executor and SystemVerilog of github.com/A-Ravioli/vTPU.
  It has no silicon, so the clock, node, host link and program loading are estimates.
clock: 100 MHz
technology: 28 nm
cores: 2
matrix: {count: 4}
scratchpad: {size: 256 KiB}
shared: {size: 512 KiB}
dram: {size: 16 MiB}

# A key in a comment is at its default.
version: 1
family: vtpu
name: "vtpu"
description: ""
sources: ""
clock: 100 MHz
cores: 2
# launch_cycles: 0 cycles
technology: 28 nm
# revision: wide
matrix:
  count: 4
  # rows: 16
  # cols: 16
  # input: bf16
  # accumulate: f32
scratchpad:
  size: 256 KiB
dram:
  # type: hbm2
  size: 16 MiB
  # bandwidth: 200 MB/s
shared:
  size: 512 KiB
host:
  # bandwidth: 16 GB/s
  # latency: 200 cycles
area:
  # mac: 2285 um2
  # vector_alu: 4375 um2
  # sram_byte: 1.674 um2
  # other: 6.443 mm2
energy:
  # mac: 1.264 pJ
  # vector_operation: 1.782 pJ
  # scratchpad_byte: 4.454 pJ
  # shared_byte: 6.357 pJ
  # dram_byte: 31.2 pJ
  # link_byte: 0.5498 pJ
  # fixed_power_density: 0.1 W/mm2
  # fixed_power: 1.289 W
vector:
  # lanes: 1
  # alus: 1
program:
  # words: 1024
  # load_cycles: 1 cycles
feed:
  # size: 1 KiB
cycles:
  # issue: 3 cycles
  # control: 2 cycles
  # access: 3 cycles
  # dma_word: 6 cycles

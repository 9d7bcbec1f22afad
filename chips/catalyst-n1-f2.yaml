version: 1
base: catalyst-n1
description: Catalyst N1 as built for an AWS F2 FPGA
sources: >-
  The limits and the clock are those of Catalyst Neuromorphic's FPGA build, revision fbfd2e5. The
  rest is as for catalyst-n1.
clock: 62.5 MHz
cores: 16
core: {neurons: 1024, pool: 4096}
host: {bandwidth: 1 MB/s} # an estimate: a byte for each PCIe register access of 1 us

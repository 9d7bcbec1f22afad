version: 1
base: catalyst-n1
description: Catalyst N1 as built for a Kria FPGA
sources: >-
  The limits and the clock are those of Catalyst Neuromorphic's FPGA build, revision fbfd2e5. The
  rest is as for catalyst-n1.
cores: 2
core: {neurons: 256, pool: 4096, row: 255, fan_in: 16}
host: {bandwidth: 1 MB/s} # an estimate: a byte for each AXI register access of 1 us

version: 1
base: catalyst-n1
description: Catalyst N1 as built for an Arty A7 FPGA
sources: >-
  The limits and the clock are those of Catalyst Neuromorphic's FPGA build, revision fbfd2e5. The
  rest is as for catalyst-n1.
cores: 4
core: {neurons: 256, pool: 8192, row: 63, fan_in: 16}

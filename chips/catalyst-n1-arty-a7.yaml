version: 1
base: catalyst-n1
description: Catalyst N1 as built for an Arty A7 FPGA
cores: 4
core: {neurons: 256, pool: 8192}

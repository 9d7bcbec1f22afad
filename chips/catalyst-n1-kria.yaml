version: 1
base: catalyst-n1
description: Catalyst N1 as built for a Kria FPGA
cores: 2
core: {neurons: 256, pool: 4096}

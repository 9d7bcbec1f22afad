version: 1
base: catalyst-n1
description: Catalyst N1 as built for an AWS F2 FPGA
cores: 16
core: {neurons: 1024, pool: 4096}
host: {bandwidth: 1 MB/s} # an estimate: a byte for each PCIe register access of 1 us

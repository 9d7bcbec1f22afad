version: 1
base: tpu-v3-core
description: Google TPU v3, with both cores and their HBM taken as one memory
sources: >-
  Cores, HBM, idle power and links: cloud.google.com/tpu/docs/v3. A chip sends its share of a pod's
  all-reduce bandwidth. The rest is tpu-v3-core's.
cores: 2
dram: {size: 32 GiB, bandwidth: 900 GB/s}
link: {topology: torus-2d, bandwidth: 332 GB/s}
dma: {shared_reads: none}

version: 1
base: tpu-v3-core
description: Google TPU v3, with both cores and their HBM taken as one memory
sources: "Cores, HBM and idle power: cloud.google.com/tpu/docs/v3. The rest is tpu-v3-core's."
cores: 2
dram: {size: 32 GiB, bandwidth: 900 GB/s}
dma: {shared_reads: none}

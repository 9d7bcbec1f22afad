version: 1
base: tpu-v3
description: Google TPU v4, whose two cores share the HBM and 128 MiB on chip
sources: >-
  Arrays, HBM, idle power and links: cloud.google.com/tpu/docs/v4. Shared memory: JAX's tpu_info.py.
  Clock: PyTorchSim's configuration. The node is TPU v4i's (Jouppi et al., ISCA 2021). The rest is
  tpu-v3's.
clock: 1050 MHz
technology: 7 nm
matrix: {count: 4}
shared: {size: 128 MiB}
dram: {bandwidth: 1200 GB/s}
link: {topology: torus-3d, bandwidth: 269 GB/s}
energy: {nominal_clock: 1050 MHz, fixed_power_density: 0.4337 W/mm2} # 90 W

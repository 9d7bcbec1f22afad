# A key in a comment is at its default.
version: 1
family: n1
name: "catalyst-n1"
description: ""
sources: ""
clock: 100 MHz
cores: 128
# step_cycles: 8 cycles
host:
  bandwidth: 11.52 kB/s
  # latency: 0 cycles
core:
  neurons: 1024
  pool: 32768
cycles:
  # neuron: 3
  # synapse: 3
  # route: 3
  # learning: 3
energy:
  # neuron: 50 pJ
  # synapse: 72 pJ
  # route: 53 pJ
  # learning: 114 pJ
  # fixed_power: 0 mW

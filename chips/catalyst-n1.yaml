version: 1
family: n1
description: Catalyst N1, an open neuromorphic chip for spiking networks
sources: >-
  The limits, the cycles, the clock and the UART of 115200 baud are those of Catalyst Neuromorphic's
  RTL, revision fbfd2e5. The energies are estimates from counts of memory accesses.
clock: 100 MHz
cores: 128
core: {neurons: 1024, pool: 32768, row: 4095, fan_in: 32}
host: {bandwidth: 11520 B/s}

version: 1
base: blackhole-p150-unharvested
description: Tenstorrent Blackhole p150, with the 11 by 10 cores that a program may use
sources: >-
  Current firmware disables two columns, and which ones differs by chip. The rest is
  blackhole-p150-unharvested's.
mesh: {harvested_columns: 15 16}

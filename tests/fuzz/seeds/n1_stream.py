COMMANDS = [
    "08 00 0000 0000 0001",  # INDEX
    "08 00 0001 0000 4001",
    "01 00 0000 00 00 01 05dc",  # POOL
    "0a 00 0000 02",  # DELAY
    "02 00 0001 00 01 0003 07d0",  # ROUTE
    "07 01 0003 11 0400",  # NEURON
    "0c 00 40 d0000000",  # LEARN
    "06 07",  # CONFIG
    "03 00 0000 07d0",  # STIMULUS
    "04 0008",  # RUN
    "0e 00 0000 0b",  # PROBE
]


def write(folder):
    (folder / "commands.bin").write_bytes(bytes.fromhex(" ".join(COMMANDS)))

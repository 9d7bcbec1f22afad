"""Seeded kernels and machines of the kinds that PyTorchSim's users have."""

import random

from tog_graphs import (
    ACCUMULATION,
    CONFIG,
    MATMUL,
    OUTER,
    PLAIN,
    VECTOR,
    addresses,
    compute,
    gemm,
    load,
    loop,
    store,
    tile,
    wait,
)


def elementwise(rng, edge):
    rows, columns, width = rng.choice([1, 2]) * edge, 2 * edge, rng.choice([1000, 1024, 777])
    box, moves = tile([rows, columns], [width, 1]), {"r": width, "c": 1}
    loads = [load("A", box, moves), load("B", tile([rows, columns], [0, 1]), {"c": 1})]
    body = [*loads, compute(VECTOR, rng.randint(20, 400), after=(1, 2))]
    inner = loop("c", 3 * columns, OUTER, *body, store("C", box, moves, after=(1,)), stride=columns)
    return loop("r", rng.randint(2, 4) * rows, OUTER, inner, stride=rows)


def convolution(rng, edge):
    line, step = 12 * edge, {"u": -1, "v": -1, "0": 1}
    image = tile([4, 10, edge], [line, edge, 1])
    taps = [
        load("A", image, {"c0": 1, "y": line, "u": line, "v": edge}, is_async=1),
        load("B", tile([edge, edge], [edge, 1]), {"u": 3 * edge**2, "v": edge**2}, is_async=1),
        wait("B", step, after=(1,)),
        wait("A", step, after=(1, 3)),
        compute(MATMUL, rng.randint(60, 300), 40, after=(1,)),
    ]
    window = loop("u", 3, ACCUMULATION, loop("v", 3, ACCUMULATION, *taps))
    again = loop("w", rng.randint(1, 3), PLAIN, compute(VECTOR, 30))
    return loop("y", 12, OUTER, window, again, store("C", image, {"y": line}), stride=4)


def random_case(seed, edge):
    """A graph, its attributes and a configuration."""
    rng, attributes = random.Random(seed), addresses("ABC")
    cores, channels = rng.choice([1, 1, 2, 2, 4]), rng.choice([8, 16, 16, 32, 32, 64])
    config = CONFIG | {
        "num_cores": cores,
        "num_systolic_array_per_core": rng.choice([1, 2, 4]),
        "dram_channels": channels,
        "dram_freq_mhz": rng.choice([1000, 1000, 1250, 800]),
        "icnt_freq_mhz": rng.choice([1000, 1000, 2000]),
        "dram_latency": rng.choice([50, 100, 200]),
        "icnt_injection_ports_per_core": rng.choice([4, 8, 16, 16]),
    }
    if seed % 4 == 0:
        return rng.choice([elementwise, convolution])(rng, edge), attributes, config
    block = rng.choice([1, 2]) * edge
    m, k, n = 2 * block, rng.randint(2, 4) * block, rng.randint(1, 2) * 2 * block
    if cores == 2 and rng.random() < 0.7:
        config["dram_num_partitions"] = 2
        attributes["address_numa_stride"] = {"A": [1], "B": [1], "C": [0, n // block]}
        attributes["subgraph_map"] = {str(i): i * block // n for i in range(m * n // block**2)}
    return gemm(m, k, n, block, edge, is_async=seed % 4 > 1), attributes, config

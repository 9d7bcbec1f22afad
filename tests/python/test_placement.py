"""Fetches, sub-batches and the steadiness of the search. Values are held against ONNX Runtime, and
cycles and traffic against counts made by hand."""

import re

import numpy as np
import pytest
from onnx_graphs import Graph, assert_matches, saved

F32 = ("--numerics", "f32")
ARRAY = 16  # one array of this side, at 1 GHz
SMALL = ("--chip", "tpu-v3-core", "--set", "clock=1GHz", "--set", "launch_cycles=0")
SMALL += ("--set", "matrix.count=1", "--set", f"matrix.rows={ARRAY}")
SMALL += ("--set", f"matrix.cols={ARRAY}", "--set", "dram.efficiency=1")
CHIPS = {
    "one core": SMALL,
    "cores": (*SMALL, "--set", "cores=3"),
    "shared": (*SMALL, "--set", "cores=2", "--set", "shared.size=4MiB"),
    "mesh": ("--chip", "wormhole-n150"),
    "vtpu": ("--chip", "vtpu"),
}


def traffic(report):
    return report["dram_read_bytes"] + report["dram_write_bytes"]


def mapping(tilewright, text):
    path = tilewright.scratch / "pins.yaml"
    path.write_text(f"version: 1\n{text}\n")
    return "--mapping", path


def dense(g, x, rows, columns):
    return g.op("MatMul", x, g.normal(rows, columns) / np.float32(np.sqrt(rows)))


def chain(g, rows, width, depth):
    """Returns the names of the products, and the result."""
    x, names = g.input(rows, width), []
    for _ in range(depth):
        names.append(dense(g, x, width, width))
        x = g.op("Tanh", names[-1])
    return names, x


# Fetches


def test_weights_load_while_earlier_layers_compute(tilewright):
    g, rows, width, wide, blocks, bandwidth = Graph(), 1024, 64, 1024, 6, 16
    x = g.input(1, width)
    tall = g.normal(rows, 1)
    for _ in range(blocks):
        busy = g.op("Relu", dense(g, g.op("Mul", tall, x), width, width))
        spread = dense(g, g.op("ReduceMax", busy, [0]), width, wide)
        x = g.op(
            "Tanh", g.op("ReduceMean", g.op("Reshape", spread, [1, -1, width]), [1], keepdims=0)
        )
    flags = (*SMALL, "--set", f"dram.bandwidth={bandwidth}GB/s")
    assert_matches(tilewright, g, x, *flags, *F32)
    report = tilewright.json("sim", saved(tilewright, g.model(x)), *flags)
    weights = 4 * blocks * width * (width + wide)
    # A row through an array takes as long as the weights take to enter it.
    computing = blocks * width * (rows * width + ARRAY * wide) / ARRAY**2
    assert report["cycles"] <= 1.2 * max(computing, weights / bandwidth)
    assert traffic(report) <= 1.03 * weights


@pytest.mark.parametrize(
    "chip, memory",
    [(chip, "scratchpad") for chip in ("one core", "cores", "mesh")] + [("shared", "shared")],
)
def test_a_pin_says_whether_weights_are_fetched(tilewright, chip, memory):
    g = Graph()
    names, result = chain(g, 70, 96, 3)
    model, reads = saved(tilewright, g.model(result)), {}
    for fetch in ("none", memory):
        entries = f"layers:\n  '*': {{fetch: none}}\n  {names[2]}: {{fetch: {fetch}}}"
        flags = (*CHIPS[chip], *mapping(tilewright, entries))
        reads[fetch] = tilewright.json("sim", model, *flags)["layers"][2]["dram_read_bytes"]
    assert reads[memory] == 0 and reads["none"] >= 4 * 96 * 96
    assert_matches(tilewright, g, result, *flags, *F32)


def test_a_fetch_to_a_memory_that_the_chip_lacks_names_its_line(tilewright):
    flags = mapping(tilewright, "layers:\n  '*':\n    fetch: shared")
    error = tilewright.refuses("sim", "resnet18", *SMALL, *flags)
    assert "pins.yaml:4" in error and "no shared memory" in error


# Sub-batches


def image_network(g, batch):
    def conv(x, inputs, outputs, **attributes):
        weights = g.normal(outputs, inputs, 3, 3) / np.float32(3 * np.sqrt(inputs))
        return g.op("Relu", g.op("Conv", x, weights, pads=[1] * 4, **attributes))

    first = conv(g.input(batch, 4, 8, 8), 4, 8)
    joined = g.op("Concat", g.op("Add", first, conv(first, 8, 8)), first, axis=1)
    larger = g.op("ConvTranspose", joined, g.normal(16, 16, 3, 3) / 12, strides=[2, 2])
    features = conv(conv(larger, 1, 16, group=16), 16, 32, strides=[2, 2])
    return [features, dense(g, g.op("Flatten", g.op("GlobalAveragePool", features)), 32, 10)]


def text_network(g, batch):
    x = g.op("Gather", g.normal(50, 32), g.given(g.rng.integers(0, 50, (batch, 32))))
    scores = g.op("MatMul", dense(g, x, 32, 32), g.op("Transpose", x, perm=[0, 2, 1]))
    x = g.op("Add", x, g.op("MatMul", g.op("Softmax", scores), x))
    return g.op("LayerNormalization", x, g.input(32), g.normal(32))


def perceptron(g, batch):
    return chain(g, 32 * batch, 40, 3)[1]


@pytest.mark.parametrize(
    "chip, network, batch, parts",
    [
        ("one core", image_network, 3, 3),
        ("one core", text_network, 6, 2),
        ("cores", image_network, 6, 3),
        ("shared", text_network, 4, 4),
        ("mesh", perceptron, 6, 3),
        ("vtpu", perceptron, 2, 2),
    ],
)
def test_sub_batches_compute_the_whole_batch(tilewright, chip, network, batch, parts):
    g = Graph()
    outputs = network(g, batch)
    flags = (*CHIPS[chip], *mapping(tilewright, f"sub_batches: {parts}\nlayers: {{}}"))
    assert_matches(tilewright, g, outputs, *flags, *F32)
    model = saved(tilewright, g.model(outputs))
    whole, cut = (tilewright.json("sim", model, *each) for each in (CHIPS[chip], flags))
    assert cut["macs"] == whole["macs"]
    assert cut["dram_read_bytes"] > whole["dram_read_bytes"]  # the weights, for each sub-batch


@pytest.mark.parametrize("op, parts", [("Softmax", 2), ("Relu", 3)])
def test_a_batch_that_does_not_divide_names_the_line_and_the_layer(tilewright, op, parts):
    g = Graph()
    product = dense(g, g.input(8, 16), 16, 16)
    result = g.op(op, product, **({"axis": 0} if op == "Softmax" else {}))
    flags = mapping(tilewright, f"sub_batches: {parts}\nlayers: {{}}")
    error = tilewright.refuses("sim", saved(tilewright, g.model(result)), *SMALL, *flags)
    assert re.search(rf"pins.yaml:2: layer '\w+' does not divide into {parts} independent", error)


def test_a_large_batch_stays_on_chip_and_its_mapping_says_so(tilewright):
    """No group holds 20 layers and the link around them."""
    g, rows, width = Graph(), 8192, 32
    x = first = g.op("Tanh", dense(g, g.input(rows, width), width, width))
    for _ in range(20):
        x = g.op("Tanh", dense(g, x, width, width))
    model = saved(tilewright, g.model(g.op("Add", x, first)))
    flags = (*SMALL, "--set", "scratchpad.size=512KiB", "--set", "dram.bandwidth=2GB/s")
    path = tilewright.scratch / "chosen.yaml"
    report = tilewright.json("sim", model, *flags, "--write-mapping", path)
    assert report["dram_write_bytes"] == 4 * rows * width
    assert "sub_batches:" in path.read_text()
    again = tilewright.json("sim", model, *flags, "--mapping", path)
    assert again["cycles"] == pytest.approx(report["cycles"], rel=0.02)


# Steadiness


def attention(g):
    scores = g.op("MatMul", g.input(2, 32, 64), g.input(2, 64, 1500))
    return g.op("MatMul", g.op("Softmax", scores), g.input(2, 1500, 64))


def loss(g):
    return g.op("ReduceMean", g.op("Softplus", g.op("Sub", g.input(512, 512), g.input(512, 512))))


def norms(g):
    return g.op("LayerNormalization", dense(g, g.input(64, 96), 96, 700), g.normal(700))


@pytest.mark.parametrize("chip", ["blackhole-p150", "tpu-v4"])
@pytest.mark.parametrize("network", [attention, loss, norms])
def test_max_never_loses_to_another_policy(tilewright, chip, network):
    g = Graph()
    model = saved(tilewright, g.model(network(g)))
    best, *others = (
        tilewright.json("sim", model, "--chip", chip, "--fusion", policy)["cycles"]
        for policy in ("max", "vendor", "none")
    )
    assert best <= 1.02 * min(others)


def test_more_l1_does_not_slow_attention(tilewright):
    g = Graph()
    model = saved(tilewright, g.model(attention(g)))
    cycles = [
        tilewright.json("sim", model, *CHIPS["mesh"], "--set", f"scratchpad.size={size}KiB")[
            "cycles"
        ]
        for size in (200, 500, 1464)
    ]
    assert all(each <= 1.02 * min(cycles[: i + 1]) for i, each in enumerate(cycles))


@pytest.mark.parametrize(
    "chip, size, entry",
    [("one core", 16384, "block: {m: 64, k: 96, n: 700}"), ("mesh", 8192, None)],
)
@pytest.mark.parametrize("network", [attention, norms])
def test_a_refusal_names_the_bytes_that_are_just_enough(tilewright, chip, size, entry, network):
    g = Graph()
    flags = mapping(tilewright, f"layers:\n  '*': {{{entry}}}") if entry else ()
    command = ("sim", saved(tilewright, g.model(network(g))), *CHIPS[chip], *flags, "--set")
    error = tilewright.refuses(*command, f"scratchpad.size={size}")
    needed = int(re.search(r"layer '\w+' needs .* \((\d+) bytes\)", error)[1])
    assert "of scratchpad" in tilewright.refuses(*command, f"scratchpad.size={needed - 1}")
    tilewright(*command, f"scratchpad.size={needed}")

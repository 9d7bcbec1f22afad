"""Convolutions and concatenations on chips: values against ONNX Runtime, and costs against counts
that are made here from the shapes."""

import math
import re

import numpy as np
import pytest
from onnx_graphs import Graph, assert_matches, oracle, saved


def keys(**settings):
    pairs = (f"{key.replace('__', '.')}={value}" for key, value in settings.items())
    return [word for pair in pairs for word in ("--set", pair)]


def array(rows, cols, **settings):
    """One array, with nothing else in its way."""
    sizes = keys(matrix__count=1, matrix__rows=rows, matrix__cols=cols, **settings)
    return ["--chip", "tpu-v3-core", "--dtype", "bf16", *sizes, *keys(dram__bandwidth="50000 GB/s")]


# Few lanes and no latencies, so that even small layers gain from patches.
EAGER = keys(vector__lanes=4, dram__latency=0, stage_cycles=0, dram__bandwidth="5000 GB/s")
CHIPS = {
    "systolic": ["--chip", "tpu-v3-core", *EAGER, *keys(matrix__rows=16, matrix__cols=16)],
    "cramped": ["--chip", "edge-npu", *EAGER, *keys(cores=3, scratchpad__size="6 KiB")],
    "mesh": ["--chip", "wormhole-n150"],
}


def random_convolution(g, kind):
    rank = g.pick(1, 2, 2, 3)
    groups, depth = g.pick((1, 1), (1, 3), (1, 8), (2, 2), (6, 1))
    outputs = g.pick(1, 2, 5)
    sides = [g.pick(6, 8, 12) if rank < 3 else g.pick(4, 6) for _ in range(rank)]
    taps = [g.pick(1, 2, 3, 4) for _ in sides]
    strides = [g.pick(1, 2, 2, 3) for _ in sides]
    dilations = [g.pick(1, 1, 1, 2) if count < 3 else 1 for count in taps]
    pads = [int(g.rng.integers(count)) for count in taps * 2]
    more = {"strides": strides, "dilations": dilations, "pads": pads, "group": groups}
    shape = (groups * outputs, depth, *taps)
    if kind == "ConvTranspose":
        more["output_padding"] = [int(g.rng.integers(stride)) for stride in strides]
        sides = [max(side, 2 * count) for side, count in zip(sides, taps, strict=True)]
        shape = (groups * depth, outputs, *taps)
    weights = g.normal(*shape)
    x = g.input(g.pick(1, 2), groups * depth, *sides)
    y = g.op(kind, x, g.given(weights) if g.pick(0, 1) else weights, **more)
    return g.op("Relu", g.op("Add", y, g.normal(groups * outputs, *[1] * rank)))


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("kind", ["Conv", "ConvTranspose"])
def test_random_convolutions_equal_onnx_runtime(tilewright, kind, chip):
    for seed in range(1 if chip == "mesh" else 3):
        g = Graph(seed)
        outputs = [random_convolution(g, kind) for _ in range(8)]
        assert_matches(tilewright, g, outputs, *CHIPS[chip], "--numerics", "f32")


def pins(tilewright, text):
    path = tilewright.scratch / "pins.yaml"
    path.write_text(f"version: 1\nlayers:\n  {text}\n")
    return "--mapping", path


def narrow_chain(g):
    """Layers with so few channels that they run in patches. Gives the first and the last."""

    def conv(x, taps=3, **more):
        weights = g.normal(4, 4 // more.get("group", 1), taps, taps) / (2 * taps)
        return g.op("Conv", x, weights, pads=[taps // 2] * 4, **more)

    layers = [
        conv,
        lambda x: conv(x, 1),
        lambda x: conv(x, g.pick(1, 3), strides=[2, 2]),
        lambda x: conv(x, g.pick(3, 5), group=4),
        lambda x: g.op("Add", conv(x), x),
        lambda x: g.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]),
        lambda x: g.op("ConvTranspose", x, g.normal(4, 4, 2, 2) / 2, strides=[2, 2]),
    ]
    x = first = conv(g.input(g.pick(1, 2), 4, g.pick(16, 21, 28), g.pick(16, 24, 45)))
    for _ in range(2):
        x = g.pick(*layers)(g.op("Relu", x))
    return first, conv(x, g.pick(1, 3))


@pytest.mark.parametrize("seed", range(12))
def test_patches_phases_and_pooling_run_depth_first(tilewright, seed):
    g = Graph(seed)
    first, last = narrow_chain(g)
    chip = [*CHIPS["systolic"], *keys(cores=1 + seed % 3)] if seed % 4 else CHIPS["mesh"]
    chosen = tilewright.scratch / "chosen.yaml"
    flags = [*chip, *pins(tilewright, f"{last}: {{group: {first}}}"), "--write-mapping", chosen]
    tilewright("sim", saved(tilewright, g.model(last)), *flags)
    loops = re.search(r"tile: \[(.+)\]", chosen.read_text())[1].split(",")
    tile = [g.pick(1, 2, 3, 5) for _ in loops]
    flags = [*chip, *pins(tilewright, f"{last}: {{group: {first}, tile: {tile}}}")]
    assert_matches(tilewright, g, last, *flags, "--numerics", "f32")


def test_a_pin_sets_the_patch(tilewright):
    g = Graph()
    y = g.op("Conv", g.input(1, 3, 98, 98), g.normal(4, 3, 3, 3))
    for patch in ([1, 1], [1, 2], [2, 3]):
        flags = [*array(64, 64), *pins(tilewright, f"{y}: {{patch: {patch}}}")]
        assert 1 < sim(tilewright, g, y, *flags)["cycles"] / (96**2 / math.prod(patch)) < 1.9
    for patch in ([5, 1], [2], [], 4):
        flags = [*array(64, 64), *pins(tilewright, f"{y}: {{patch: {patch}}}")]
        message = tilewright.refuses("sim", saved(tilewright, g.model(y)), *flags)
        assert "pins.yaml:3:" in message and "a size for each direction" in message


def test_the_vtpu_computes_phases_and_patches(tilewright):
    g = Graph()
    x = g.op("Conv", g.input(1, 4, 8, 8), g.normal(4, 1, 3, 3), group=4, pads=[1] * 4)
    x = g.op(
        "ConvTranspose", g.op("Conv", x, g.normal(2, 4, 3, 3)), g.normal(2, 2, 3, 3), strides=[2, 4]
    )
    path = saved(tilewright, g.model(x))
    (got,), report = tilewright.run(path, g.inputs, "--chip", "vtpu")
    (want,) = oracle(path, g.inputs)
    assert not report["host_layers"]
    np.testing.assert_allclose(got, want, atol=0.02 * np.abs(want).max())


def sim(tilewright, g, output, *flags):
    return tilewright.json("sim", saved(tilewright, g.model(output)), *flags)


@pytest.mark.parametrize(
    ("taps", "stride", "pad", "dilation", "groups", "rank"),
    [
        (2, 2, 0, 1, 1, 2),
        (4, 2, 1, 1, 1, 2),
        (3, 2, 1, 1, 2, 2),
        (5, 3, 0, 2, 1, 2),
        (3, 2, 0, 1, 1, 3),
    ],
)
def test_a_transposed_convolution_costs_its_products(
    tilewright, taps, stride, pad, dilation, groups, rank
):
    g, side = Graph(), 48 if rank == 2 else 20
    weights = g.normal(32 * groups, 32, *[taps] * rank)
    sizes = {"strides": [stride] * rank, "pads": [pad] * 2 * rank, "dilations": [dilation] * rank}
    y = g.op(
        "ConvTranspose", g.input(1, 32 * groups, *[side] * rank), weights, group=groups, **sizes
    )
    least = side**rank * weights.size / 16**2
    assert least * 0.9 < sim(tilewright, g, y, *array(16, 16))["cycles"] < least * 1.25


def test_the_gradient_of_a_strided_convolution_costs_what_it_does(tilewright):
    g = Graph()
    x = g.input(1, 32, 96, 96)
    y = g.op("Tanh", g.op("Conv", x, g.normal(32, 32, 3, 3), strides=[2, 2], pads=[1] * 4))
    forwards = 48 * 48 * 9 * 32 * 32 / 16**2
    assert sim(tilewright, g, y, *array(16, 16), "--grad", x)["cycles"] < 2 * 1.15 * forwards


@pytest.mark.parametrize("is_stored", [True, False])
def test_taps_and_channels_share_the_rows(tilewright, is_stored):
    g = Graph()
    weights = g.normal(64, 3, 3, 3)
    y = g.op("Conv", g.input(1, 3, 202, 202), weights if is_stored else g.given(weights))
    assert 1 < sim(tilewright, g, y, *array(32, 64))["cycles"] / 200**2 < 1.1
    assert sim(tilewright, g, y, *array(32, 64), "--fusion", "vendor")["cycles"] / 200**2 > 9


def test_few_output_channels_share_the_columns(tilewright):
    g = Graph()
    y = g.op("Conv", g.input(1, 3, 202, 202), g.normal(16, 3, 3, 3))
    assert sim(tilewright, g, y, *array(64, 64))["cycles"] < 200**2 / 4 * 1.25


@pytest.mark.parametrize("chip", ["edge-npu", "tpu-v3-core", "wormhole-n150"])
def test_a_depthwise_convolution_moves_few_bytes(tilewright, chip):
    g = Graph()
    y = g.op("Conv", g.input(1, 96, 48, 48), g.normal(96, 1, 3, 3), group=96, pads=[1] * 4)
    result = sim(tilewright, g, y, "--chip", chip, "--dtype", "bf16")
    assert result["scratchpad_bytes"] < 3 * 96 * 48 * 48 * 9


def test_a_depthwise_convolution_takes_the_faster_unit(tilewright):
    g = Graph()
    y = g.op("Conv", g.input(1, 64, 96, 96), g.normal(64, 1, 3, 3), group=64, pads=[1] * 4)
    operations = 2 * 64 * 96 * 96 * 9
    few, many = (sim(tilewright, g, y, *array(32, 32, vector__lanes=n)) for n in (16, 1024))
    assert few["limited_by"] == "matrix" and few["cycles"] < operations / (2 * 16) / 5
    assert many["limited_by"] == "vector" and many["cycles"] < operations / (2 * 1024) * 1.4


class Blocks:
    """Convolutions that count the elements that they read and write."""

    def __init__(self, side):
        self.g, self.side, self.channels, self.moved = Graph(), side, {}, 0

    def known(self, value, channels):
        self.channels[value] = channels
        return value

    def conv(self, x, outputs):
        weights = self.g.normal(outputs, self.channels[x], 1, 1) / math.sqrt(self.channels[x])
        self.moved += (self.channels[x] + outputs) * self.side**2 + weights.size
        return self.known(self.g.op("Relu", self.g.op("Conv", x, weights)), outputs)

    def join(self, *pieces):
        return self.known(self.g.op("Concat", *pieces, axis=1), sum(map(self.channels.get, pieces)))

    def dense(self, x):
        pieces = [x]
        for _ in range(3):
            pieces.append(self.conv(self.join(*pieces), 16))
        return self.join(*pieces)

    def nested(self, x):
        for _ in range(3):
            x = self.join(x, self.conv(x, 16))
        return x

    def split(self, x):
        halves = self.g.op("Split", x, axis=1, num_outputs=2, outputs=2)
        left, right = (self.known(half, 16) for half in halves)
        once = self.conv(right, 16)
        return self.join(left, right, once, self.conv(once, 16))

    def skip(self, x):
        return self.join(self.conv(self.conv(x, 16), 32), x)

    def build(self, shape):
        x = self.conv(self.known(self.g.input(1, 16, self.side, self.side), 16), 32)
        return self.conv(getattr(self, shape)(x), 16)


@pytest.mark.parametrize("shape", ["dense", "nested", "split", "skip"])
def test_a_concatenation_moves_nothing(tilewright, shape):
    large = Blocks(128)
    chip = ["--chip", "edge-npu", "--dtype", "f16", *keys(scratchpad__size="128 KiB")]
    result = sim(tilewright, large.g, large.build(shape), *chip)
    assert result["dram_read_bytes"] + result["dram_write_bytes"] <= 2 * large.moved * 1.01
    assert "Concat" not in {layer["kind"] for layer in result["layers"]}
    small = Blocks(9)
    output = small.build(shape)
    assert_matches(tilewright, small.g, output)
    for flags in CHIPS.values():
        assert_matches(tilewright, small.g, output, *flags, "--numerics", "f32")


@pytest.mark.parametrize("chip", ["tpu-v3-core", "h100"])
def test_a_normalised_convolution_feeds_a_padded_one(tilewright, chip):
    g = Graph()
    x = g.op("Relu", g.op("Conv", g.input(2, 8, 12, 12), g.normal(8, 8, 1, 1)))
    x = g.op("InstanceNormalization", x, g.normal(8), g.normal(8))
    y = g.op("Conv", x, g.normal(8, 8, 3, 3), pads=[1] * 4)
    assert_matches(tilewright, g, y, "--chip", chip, "--numerics", "f32")

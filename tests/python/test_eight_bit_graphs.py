"""Quantised graphs stay 8-bit in every memory, and equal ONNX Runtime."""

import re

import numpy as np
import pytest
from onnx_graphs import MICROSOFT, Graph, assert_matches, saved

CHIP = ("--chip", "edge-npu")
SHAPE = (1, 16, 12, 12)


def real(g, q, step=0.04, zero=5):
    return g.op("DequantizeLinear", q, np.float32(step), np.int8(zero))


def rounded(g, x, step=0.0531, zero=-3):
    return g.op("QuantizeLinear", x, np.float32(step), np.int8(zero))


def held(g, x, step=0.0413, zero=5):
    return real(g, rounded(g, x, step, zero), step, zero)


def conv(g, x, size=1, **attributes):
    weights = g.integers(np.int8, 16, 16 // attributes.get("group", 1), size, size)
    steps = g.rng.uniform(0.5, 1, 16).astype(np.float32) / 400 / size
    kernel = g.op("DequantizeLinear", weights, steps, axis=0)
    return held(g, g.op("Conv", x, kernel, g.normal(16), pads=[size // 2] * 4, **attributes))


def resize(g, x, factor, mode):
    return g.op("Resize", x, None, np.float32([1, 1, factor, factor]), mode=mode)


def pool(g, kind, x, **attributes):
    return g.op(kind, x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2], **attributes)


def three_sums(g, x):
    for size in (1, 3, 1):
        x = held(g, g.op("Relu", g.op("Add", conv(g, x, size), conv(g, x))), 0.0717)
    return x


def q_linear(g, x):
    step, zero = np.float32(0.04), np.int8(5)
    a, b = (rounded(g, x, step, zero), step, zero), (rounded(g, conv(g, x), step, zero), step, zero)
    result = np.float32(0.0713), np.int8(0)
    total = g.op("QLinearAdd", *a, *b, *result, domain=MICROSOFT), *result
    pooled = g.op("QLinearAveragePool", *total, *a[1:], kernel_shape=[3, 3], domain=MICROSOFT)
    return real(g, pooled)


CASES = {
    "sums": three_sums,
    "swish": lambda g, x: g.op("Mul", x, held(g, g.op("Sigmoid", x), 1 / 255, -128)),
    "depthwise": lambda g, x: conv(g, x, 3, group=16),
    "maximum": lambda g, x: pool(g, "MaxPool", x),
    "average": lambda g, x: pool(g, "AveragePool", x),
    "padded average": lambda g, x: pool(g, "AveragePool", x, count_include_pad=1),
    "global average": lambda g, x: g.op("GlobalAveragePool", x),
    "concatenation": lambda g, x: g.op("Concat", x, conv(g, x), held(g, g.op("Tanh", x)), axis=1),
    "doubling": lambda g, x: resize(g, x, 2, "nearest"),
    "nearest": lambda g, x: resize(g, x, 1.5, "nearest"),
    "bilinear": lambda g, x: resize(g, x, 2, "linear"),
    "padding": lambda g, x: g.op("Pad", x, [0, 0, 1, 2, 0, 0, 2, 1]),
    "operators": q_linear,
}


@pytest.mark.parametrize("case", CASES)
def test_only_bytes_are_stored(tilewright, tmp_path, case):
    g = Graph()
    y = rounded(g, CASES[case](g, conv(g, real(g, g.given(g.integers(np.int8, *SHAPE))))))
    for flags in ((), CHIP):
        assert not assert_matches(tilewright, g, [y], *flags, steps=1).get("host_layers")
    path = saved(tilewright, g.model(y))
    tilewright("compile", path, *CHIP, "--fusion", "vendor", "--emit", "tile", "--out", tmp_path)
    text = (tmp_path / "program.tile").read_text()
    assert set(re.findall(r"buffer \w+ (?:temporary|output) \w+ @\d+ (\w+)\[\d+\] node", text)) == {
        "int8"
    }


def test_a_swish_is_one_lookup_after_the_output_stage(tilewright):
    g = Graph()
    x = conv(g, real(g, g.given(g.integers(np.int8, *SHAPE))))
    path = saved(tilewright, g.model(rounded(g, CASES["swish"](g, x))))
    assert tilewright.json("sim", path, *CHIP)["vector_operations"] == 2 * np.prod(SHAPE)

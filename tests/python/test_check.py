"""`check` tells rounding from a fault."""

import re

import numpy as np
import pytest
from onnx_graphs import Graph, saved

TPU = ("--chip", "tpu-v3-core")
MESH = ("--chip", "wormhole-n150")
ROUNDINGS = [
    TPU,
    (*TPU, "--dtype", "bf16"),
    (*TPU, "--set", "matrix.input=fp8"),
    MESH,
    (*MESH, "--set", "matrix.fidelity=LoFi"),
]
COARSE_ROUNDINGS = [
    (*TPU, "--dtype", "fp8", "--fusion", "none"),
    (*TPU, "--set", "matrix.accumulate=bf16"),
    (*MESH, "--dtype", "bfp8"),
    (*MESH, "--dtype", "bfp4", "--set", "matrix.fidelity=HiFi3"),
    ("--chip", "vtpu"),
    (*TPU, "--dtype", "mxfp4"),
    (*TPU, "--weights", "int4"),
    (*TPU, "--dtype", "int8"),
    ("--chip", "tpu-v3", "--dtype", "bf16"),
]


def chain(graph, depth, gain):
    x = graph.input(16, 96)
    for _ in range(depth):
        product = graph.op("MatMul", x, graph.normal(96, 96) / np.float32(96**0.5))
        x = graph.op("Mul", graph.op("Tanh", product), np.float32(gain))
    return graph.model(x)


def attention_and_a_norm(graph):
    x, scale = graph.input(2, 40, 32), np.ones(32, np.float32)
    scores = graph.op("MatMul", x, graph.op("Transpose", x, perm=[0, 2, 1]))
    mixed = graph.op("MatMul", graph.op("Softmax", graph.op("Mul", scores, np.float32(0.2))), x)
    return graph.model(graph.op("LayerNormalization", graph.op("Add", mixed, np.float32(9)), scale))


def separable_convolutions(graph):
    x = graph.input(1, 16, 40, 40)
    for _ in range(2):
        x = graph.op("Conv", x, graph.normal(16, 1, 3, 3) / 3, group=16, pads=[1] * 4)
        x = graph.op("Conv", graph.op("Relu", x), graph.normal(16, 16, 1, 1) / 4)
    return graph.model(graph.op("Pad", x, [0, 0, 1, 0, 0, 0, 0, 2]))


def edited(tilewright, path, flags, old, new):
    tilewright("compile", path, *flags, "--emit", "tile", "--out", tilewright.scratch)
    text, count = re.subn(old, new, (tilewright.scratch / "program.tile").read_text(), count=1)
    assert count == 1
    program = tilewright.scratch / "edited.tile"
    program.write_text(text)
    return tilewright.refuses("check", path, *flags, "--program", program)


@pytest.mark.parametrize("flags", ROUNDINGS + COARSE_ROUNDINGS, ids=" ".join)
def test_right_programs_pass_however_far_they_drift(tilewright, flags):
    report = tilewright.json("check", saved(tilewright, chain(Graph(), 24, 6)), *flags)
    assert report["error"] > 0.5 and "magnifies rounding" in report["notes"][0]
    for make in attention_and_a_norm, separable_convolutions:
        tilewright("check", saved(tilewright, make(Graph())), *flags)


@pytest.mark.parametrize("flags", ROUNDINGS, ids=" ".join)
def test_a_factor_that_is_one_percent_off_fails(tilewright, flags):
    for depth in 3, 1:
        path = saved(tilewright, chain(Graph(), depth, 1.5))
        message = edited(tilewright, path, flags, r"1\.5\b", "1.515")
    assert "first at layer 'v5'" in message and "edited.tile:" in message
    assert float(re.search(r"about (\S+) times", message)[1]) == pytest.approx(1.01, abs=0.002)


@pytest.mark.parametrize("flags", [*ROUNDINGS, (*TPU, "--dtype", "fp8")], ids=" ".join)
def test_a_piece_of_a_concatenation_may_have_other_users(tilewright, flags):
    g = Graph()
    piece = g.op("Relu", g.op("Conv", g.input(1, 8, 12, 12), g.normal(32, 8, 3, 3), pads=[1] * 4))
    pooled = g.op(
        "Mul", g.op("MaxPool", piece, kernel_shape=[2, 2], strides=[2, 2]), np.float32(1.5)
    )
    grown = g.op("ConvTranspose", pooled, g.normal(32, 32, 2, 2), strides=[2, 2])
    y = g.op("Conv", g.op("Concat", grown, piece, axis=1), g.normal(4, 64, 3, 3))
    path = saved(tilewright, g.model(y))
    tilewright("check", path, *flags)
    assert "first at layer" in edited(tilewright, path, flags, r"1\.5\b", "2.25")


@pytest.mark.parametrize(
    "flags", [TPU, (*TPU, "--fusion", "vendor"), (*MESH, "--dtype", "bfp8")], ids=" ".join
)
def test_a_value_may_be_copied_to_several_places(tilewright, flags):
    g = Graph()
    x = g.input(2, 8, 12, 12)
    piece = g.op("Relu", g.op("Conv", x, g.normal(16, 8, 1, 1)))
    padded = g.op("Pad", piece, [0, 0, 1, 1] * 2, mode="reflect")
    whole = g.op("Conv", g.op("Concat", piece, x, axis=1), g.normal(4, 24, 3, 3))
    outputs = [g.op("Abs", padded), whole, g.op("Transpose", piece)]
    tilewright("check", saved(tilewright, g.model(outputs)), *flags)


def test_a_wrong_piece_of_an_int8_concatenation_fails(tilewright):
    g = Graph()
    pieces = g.op("Mul", g.input(32, 32), np.float32(1.5)), g.op("Abs", g.input(32, 32))
    path = saved(tilewright, g.model(g.op("Concat", *pieces, axis=0)))
    flags = (*TPU, "--dtype", "int8")
    tilewright("check", path, *flags)
    assert "first at layer" in edited(tilewright, path, flags, r"1\.5\b", "1.62")


def test_a_computed_scale_does_not_underflow(tilewright):
    g = Graph()
    x = g.op("Mul", g.op("MatMul", g.input(40, 64), g.normal(64, 64)), np.float32(0.002))
    codes, scale, zero = g.op("DynamicQuantizeLinear", x, outputs=3)
    sums = g.op("MatMulInteger", codes, g.integers(np.int8, 64, 64), zero)
    path = saved(tilewright, g.model(g.op("Mul", g.op("Cast", sums, to=1), scale)))
    assert tilewright.json("check", path, "--chip", "edge-npu", "--dtype", "fp8")["error"] < 0.2


def test_a_wrong_block_is_located(tilewright):
    graph = Graph()
    pieces = graph.op("Exp", graph.input(6, 10)), graph.op("Sin", graph.input(2, 10))
    path = saved(tilewright, graph.model(graph.op("Concat", *pieces, axis=0)))
    assert "All lie in [6:8, 0:10]" in edited(tilewright, path, TPU, r"\bsin\b", "cos")


@pytest.mark.parametrize("seed", range(3))
def test_values_on_a_threshold_may_fall_either_way(tilewright, seed):
    graph = Graph(seed)
    total = graph.op("MatMul", graph.input(64, 3000), graph.normal(3000, 200))
    path = saved(tilewright, graph.model(graph.op("Round", graph.op("Mul", total, np.float32(9)))))
    tilewright("check", path, *TPU, "--set", "scratchpad.size=64 KiB", "--seed", seed)


def test_rows_that_are_not_whole_blocks_may_be_rounded_twice(tilewright):
    """In its ring, the end of a small channel shares a block with the start of a large one."""
    graph = Graph()
    weights, bias = graph.normal(8, 4, 5, 3) / 1000, np.float32([0.03, 1.01] * 4)
    result = graph.op("Conv", graph.input(1, 4, 32, 37), weights, bias, pads=[0, 1, 4, 1])
    tilewright("check", saved(tilewright, graph.model(result)), *MESH, "--dtype", "bfp8")


def test_fetched_weights_keep_the_scale_of_each_column(tilewright):
    graph = Graph()
    x = graph.op("Tanh", graph.op("MatMul", graph.input(512, 512), graph.normal(512, 64) / 23))
    weights = graph.normal(64, 4) * np.float32([1, 1e-3, 1, 1e-3])
    path = saved(tilewright, graph.model(graph.op("MatMul", x, weights)))
    flags = (*TPU, "--weights", "int8", "--fusion", "max")
    (got,), _ = tilewright.run(path, graph.inputs, *flags)
    (wanted,), _ = tilewright.run(path, graph.inputs)
    assert (np.abs(got - wanted).max(0) < 0.05 * np.abs(wanted).max(0)).all()

"""What a narrow `--dtype` cannot hold stays wider."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx_graphs import Graph, oracle, saved

LOWEST = np.finfo(np.float32).min
SEEN = np.tril(np.ones((64, 64), bool))
MASKS = {
    "constant": lambda g, x: g.op("Add", x, np.where(SEEN, 0, LOWEST)),
    "input": lambda g, x: g.op("Add", x, g.given(np.where(SEEN, 0, np.float32(-np.inf)))),
    "chosen": lambda g, x: g.op("Where", g.given(SEEN), x, LOWEST),
    "computed": lambda g, x: g.op(
        "Add",
        x,
        g.op("Mul", g.op("Cast", g.given(np.int64(~SEEN)), to=TensorProto.FLOAT), np.float32(-1e4)),
    ),
}


def error(tilewright, g, output, *flags):
    path = saved(tilewright, g.model(output))
    (got,), _ = tilewright.run(path, g.inputs, "--chip", "wormhole-n150", *flags)
    (want,) = oracle(path, g.inputs)
    return np.abs(got - want).max() / np.abs(want).max()


@pytest.mark.parametrize("fusion", ["max", "vendor", "none"])
@pytest.mark.parametrize("mask", MASKS)
def test_a_mask_does_not_wipe_out_its_neighbours(tilewright, mask, fusion):
    g = Graph()
    scores = g.op("Div", g.op("MatMul", g.input(64, 32), g.input(32, 64)), np.float32(32**0.5))
    y = g.op("MatMul", g.op("Softmax", MASKS[mask](g, scores)), g.input(64, 32))
    assert error(tilewright, g, y, "--dtype", "bfp8", "--fusion", fusion) < 0.05


@pytest.mark.parametrize("dtype, fusion", [("bf16", "max"), ("bf16", "none"), ("bfp8", "vendor")])
@pytest.mark.parametrize("is_input", [False, True])
def test_a_row_that_is_masked_whole_stays_finite(tilewright, dtype, fusion, is_input):
    """As the padding on the left of a prompt is."""
    g = Graph()
    terms = SEEN & (np.arange(64) >= 5), np.float32(0), LOWEST
    mask = g.given(np.where(*terms)) if is_input else g.op("Where", g.given(terms[0]), *terms[1:])
    scores = g.op("Add", g.op("MatMul", g.input(64, 4), g.input(4, 64)), mask)
    y = g.op("MatMul", g.op("Softmax", scores), g.input(64, 32))
    assert error(tilewright, g, y, "--dtype", dtype, "--fusion", fusion) < 0.05


def test_a_masked_maximum(tilewright):
    g = Graph()
    y = g.op("ReduceMax", MASKS["constant"](g, g.input(64, 64)), [1])
    assert error(tilewright, g, y, "--dtype", "bfp8", "--fusion", "none") < 0.05


@pytest.mark.parametrize("dtype", ["bfp8", "bf16"])
def test_positions_keep_their_digits(tilewright, dtype):
    g = Graph()
    positions = g.op("Cast", g.given(np.arange(1000, 1032)[:, None]), to=TensorProto.FLOAT)
    y = g.op("Sin", g.op("Mul", positions, np.float32(0.9) ** np.arange(96, dtype=np.float32)))
    assert error(tilewright, g, y, "--dtype", dtype, "--fusion", "none") < 0.05


def test_all_else_is_narrow(tilewright, tmp_path):
    flags = ("--chip", "wormhole-n150", "--dtype", "bfp8", "--emit", "tile", "--out", tmp_path)
    g = Graph()
    scores = g.op("Add", g.op("MatMul", g.input(64, 32), g.normal(32, 96)), g.normal(96))
    tilewright("compile", saved(tilewright, g.model(g.op("Softmax", scores))), *flags)
    lines = next(tmp_path.glob("*.tile")).read_text().splitlines()
    in_dram = [line for line in lines if line.startswith("buffer") and " dram " in line]
    assert in_dram and all(" bfp8[" in line for line in in_dram)

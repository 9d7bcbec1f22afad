"""The part of a model between chosen values."""

import numpy as np
import onnx
from onnx_graphs import Graph


def test_a_run_from_chosen_values(tilewright, tmp_path):
    g, path = Graph(), tmp_path / "m.onnx"
    x, weight = g.input(3, 4), g.operand(g.normal(4, 2))
    hidden = g.op("Tanh", x)
    product = g.op("MatMul", hidden, weight)
    onnx.save(g.model(g.op("Relu", product)), path)
    given = {hidden: g.normal(3, 4), weight: g.normal(4, 2)}
    chosen = ["--from", hidden, "--from", weight]
    (got,), _ = tilewright.run(path, given, *chosen, "--output", product)
    np.testing.assert_allclose(got, given[hidden] @ given[weight], atol=1e-6)

    sim = ["sim", path, "--chip", "tpu-v3-core"]
    assert f"do not use input '{x}'" in tilewright.refuses(*sim, *chosen, "--from", x)
    assert f"also need input '{x}'" in tilewright.refuses(*sim, "--from", weight)

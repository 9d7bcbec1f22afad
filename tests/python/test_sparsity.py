"""N:M sparse weights, against counts made by hand."""

import numpy as np
import pytest
from onnx_graphs import Graph, oracle, saved

CHIP = ("--chip", "gemmini-16x16", "--set", "dram.efficiency=0.85")
SPARSE = ("--set", "matrix.sparsity=2:4")


def topology(tmp_path, *rows):
    path = tmp_path / "layers.csv"
    path.write_text("Layer, M, N, K,\n" + "".join(f"{row},\n" for row in rows))
    return path


def test_weights_are_fetched_as_kept_values_and_their_places(tilewright, tmp_path):
    model = topology(tmp_path, "fc, 1, 1024, 1024")
    dense, sparse = (tilewright.json("sim", model, *CHIP, *flags) for flags in ((), SPARSE))
    assert dense["dram_read_bytes"] == pytest.approx(1024 * 1024, abs=8192)
    assert sparse["dram_read_bytes"] == pytest.approx(1024 * 512 * (8 + 2) / 8, abs=8192)
    assert sparse["bound_cycles"] <= sparse["cycles"] < 0.7 * dense["cycles"]
    assert sparse["bound_cycles"] == pytest.approx(dense["bound_cycles"] * 5 / 8, rel=0.01)


def test_each_row_of_a_topology_has_its_own_ratio(tilewright, tmp_path):
    size = "1024, 256, 512"
    rows = [f"dense, {size}", f"a, {size}, 3:4", f"b, {size}, 2:4", f"c, {size}, 1:4"]
    command = ("sim", topology(tmp_path, *rows), *CHIP, *SPARSE)
    report = tilewright.json(*command)
    streamed = [layer["cycles_by_cause"]["matrix"] for layer in report["layers"]]
    whole = 1024 * 256 * 512 // (16 * 16)
    assert streamed == pytest.approx([whole, whole * 3 / 4, whole / 2, whole / 2], rel=0.01)
    assert "layers.csv:5: the layer is timed as 2:4" in tilewright.attempt(*command).stderr

    tilewright("compile", *command[1:], "--emit", "tile", "--out", tmp_path)
    printed = tilewright.json("sim", tmp_path / "program.tile", *CHIP, *SPARSE)
    assert printed["cycles"] == report["cycles"]


def test_products_of_computed_values_stay_dense(tilewright):
    def matrix_joules(*flags):
        report = tilewright.json("sim", "bert-base", "--dim", "sequence=128", *CHIP, *flags)
        parts = {row["part"]: row["joules"] for row in report["energy_by_part"]}
        return parts["matrix"], report["macs"]

    (dense, macs), (sparse, _) = matrix_joules(), matrix_joules(*SPARSE)
    attention = 12 * 2 * 128 * 128 * 768
    assert sparse / dense == pytest.approx((attention + (macs - attention) / 2) / macs, rel=1e-3)


def pruned(weights, axis):
    """Keeps the two largest of each four along the axis."""
    result = np.moveaxis(weights.copy(), axis, -1)
    for start in range(0, result.shape[-1], 4):
        block = result[..., start : start + 4]
        block[np.argsort(np.argsort(-np.abs(block))) >= 2] = 0
    return np.moveaxis(result, -1, axis)


def test_a_sparse_chip_computes_with_the_weights_that_it_keeps(tilewright):
    def network(prepare):
        g = Graph()
        image = g.op("Conv", g.input(1, 10, 6, 6), prepare(g.normal(8, 10, 3, 3), 1))
        result = g.op("MatMul", g.op("Flatten", image), prepare(g.normal(128, 7), 0))
        return g, saved(tilewright, g.model(result))

    chip = ("--chip", "tpu-v3-core", *SPARSE)
    g, model = network(pruned)
    (wanted,) = oracle(model, g.inputs)
    for prepare in (pruned, lambda weights, axis: weights):
        g, model = network(prepare)
        (got,), _ = tilewright.run(model, g.inputs, *chip, "--numerics", "f32")
        np.testing.assert_allclose(got, wanted, atol=1e-3)
        assert tilewright.json("check", model, *chip)["verdict"] == "passed"

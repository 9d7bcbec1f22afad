"""N:M sparse weights, against counts made by hand."""

import pytest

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

"""Every product has its own row, also where several run in one stage."""

import pytest
from onnx_graphs import Graph, saved

CHIP = ("--chip", "tpu-v3-core")
SUMMED = ("cycles", "macs", "bound_cycles", "dram_read_bytes", "dram_write_bytes")


def test_a_joined_layer_gets_its_share(tilewright, tmp_path):
    tilewright("compile", "gemm:64x64x64", *CHIP, "--emit", "tile", "--out", tmp_path)
    path = tmp_path / "program.tile"
    whole = tilewright.json("sim", path, *CHIP)
    lines = path.read_text().splitlines()
    joined = f' with "other" kind "Conv" macs {64**3 // 4}'
    path.write_text("\n".join(line + joined * line.startswith("layer ") for line in lines))
    split = tilewright.json("sim", path, *CHIP)
    first, other = split["layers"]
    assert (other["name"], other["kind"], other["macs"]) == ("other", "Conv", 64**3 // 4)
    assert abs(other["cycles"] - whole["cycles"] / 4) <= 3
    for key in SUMMED:
        assert first[key] + other[key] == split[key] == whole[key]
    path.write_text(path.read_text().replace(joined, 5 * joined))
    assert "macs" in tilewright.refuses("sim", path, *CHIP)


@pytest.mark.parametrize("chip", ["tpu-v3-core", "wormhole-n150", "vtpu"])
def test_each_product_of_a_chain_has_its_own_macs(tilewright, tmp_path, chip):
    g = Graph()
    scores = g.op("MatMul", g.input(32, 16), g.input(16, 64))
    mixed = g.op("MatMul", g.op("Softmax", scores), g.input(64, 48))
    model = saved(tilewright, g.model(mixed))
    report = tilewright.json("sim", model, "--chip", chip)
    rows = {row["name"]: row["macs"] for row in report["layers"] if row["macs"]}
    assert rows == {scores: 32 * 16 * 64, mixed: 32 * 64 * 48}
    assert sum(row["cycles"] for row in report["layers"]) == report["cycles"]


def test_a_written_chain_keeps_its_rows(tilewright, tmp_path):
    g = Graph()
    weights = g.op("Softmax", g.op("MatMul", g.input(256, 16), g.input(16, 256)))
    model = saved(tilewright, g.model(g.op("MatMul", weights, g.input(256, 48))))
    tilewright("compile", model, *CHIP, "--emit", "tile", "--out", tmp_path)
    assert " with " in (tmp_path / "program.tile").read_text()
    reports = [tilewright.json("sim", path, *CHIP) for path in (model, tmp_path / "program.tile")]
    assert reports[0]["layers"] == reports[1]["layers"]

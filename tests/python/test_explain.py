"""`explain`, and the summary of `sim`, against counts made by hand and other simulations."""

import re

import pytest
from documents import ROOT

GEMM = ("gemm:512x1024x256", "--chip", "tpu-v3-core")


def test_a_pinned_product_is_described_as_pinned(tilewright, tmp_path):
    pins = tmp_path / "pins.yaml"
    pins.write_text(
        "version: 1\nlayers: {gemm: {block: {m: 128, k: 256, n: 128}, order: [m, n, k]}}"
    )
    text = tilewright("explain", *GEMM, "--mapping", pins)
    assert "f32[512,1024] by f32[1024,256] gives f32[512,256]" in text
    assert re.findall(r"for (\w) in (\d+)", text) == [("m", "4"), ("n", "2"), ("k", "4")]
    assert "multiply m 128, k 256, n 128 in bf16" in text
    assert "a (a): 2 MiB of f32 in dram, read 2 times" in text
    assert "b (b): 1 MiB of f32 in dram, read 4 times" in text


def test_a_format_has_the_name_that_users_give_it(tilewright):
    assert "512 KiB of scaled int8 in dram" in tilewright("explain", *GEMM, "--dtype", "int8")


@pytest.mark.parametrize("chip", ["edge-npu", "wormhole-n150", "vtpu"])
def test_the_parts_add_up(tilewright, chip):
    model = (ROOT / "examples/fashion_mnist/cnn.onnx", "--dim", "batch=1", "--chip", chip)
    timed = tilewright.json("sim", *model)
    explained = tilewright.json("explain", *model, "--layer", "*")["explanations"]
    assert sum(row["cycles"] for row in explained) == timed["cycles"]
    for row in explained:
        assert sum(row["parts"].values()) == row["cycles"] and min(row["parts"].values()) >= 0


def test_a_narrow_product_is_short_of_rows(tilewright):
    flags = ("--chip", "edge-npu", "--set", "dram.channels=256")
    (row,) = tilewright.json("explain", "gemm:8x4096x512", *flags)["explanations"]
    assert row["parts"]["roofline"] == 8 * 4096 * 512 // (32 * 32)
    assert row["parts"]["idle_cells"] == pytest.approx(3 * row["parts"]["roofline"], rel=0.05)


def test_the_advice_gains_what_it_says(tilewright):
    text = tilewright("explain", *GEMM)
    setting, gain = re.search(r"--set '(.*)': the layer (\S+) times", text).groups()
    before, after = (tilewright.json("sim", *GEMM, *more) for more in ((), ("--set", setting)))
    assert setting.startswith("dram.bandwidth")
    assert before["seconds"] / after["seconds"] == pytest.approx(float(gain), abs=0.006)


def test_an_unknown_layer_is_named(tilewright):
    assert "the nearest is 'gemm'" in tilewright.refuses("explain", *GEMM, "--layer", "gem")


def test_sim_prints_the_totals_and_the_costliest_layers_first(tilewright):
    flags = ("sim", "bert-base", "--chip", "tpu-v1", "--fusion", "vendor", "--dtype", "int8")
    lines = tilewright(*flags).splitlines()
    layers = sorted(tilewright.json(*flags)["layers"], key=lambda layer: -layer["cycles"])
    first = lines.index("The costliest layers") + 3
    assert [line.split()[0] for line in lines[first : first + 10]] == [
        layer["name"] for layer in layers[:10]
    ]
    assert max(map(len, lines)) <= 100 and not any("--dtype" in line for line in lines)
    assert any(re.match("policy +vendor", line) for line in lines[:first])
    whole = tilewright(*flags, "--all-layers")
    assert all(layer["name"] in whole for layer in layers if layer["cycles"])


def test_fetched_weights_are_one_line_and_count_as_weights(tilewright):
    flags = ("resnet18", "--chip", "tpu-v3-core")
    text = tilewright("explain", *flags, "--layer", "*")
    assert "of later weights" in text and "fetched earlier (b)" in text
    traffic = tilewright.json("sim", *flags)["traffic"]
    (weights,) = (row for row in traffic if (row["memory"], row["operand"]) == ("dram", "b"))
    assert weights["read_bytes"] == pytest.approx(4 * 11.68e6, rel=0.02)


def test_pipelines_of_one_model_share_a_pareto_front(tilewright):
    model = (ROOT / "examples/language/llama-70b.json", "--dim", "num_hidden_layers=4")
    found = tilewright.json(
        "sweep", *model, "--chip", "tpu-v4", "--chips", 4, "--vary", "pipeline=1,2"
    )
    assert len(found["best"]) == 1
    assert [point["pareto"] for point in found["points"]] == ["yes", "no"]

"""The `vendor` keys that only a mesh has, as the Tensix presets set them."""

import json
import re

import pytest
from onnx_graphs import Graph, assert_matches, saved
from test_vendor import program, sim, vendor

CHIP = "wormhole-n150"


def convolutions(g, groups=48):
    """A pointwise convolution, a grouped one and a pool."""
    y = g.op("Conv", g.input(2, 5, 12, 12), g.normal(48, 5, 1, 1))
    y = g.op("Conv", y, g.normal(96, 48 // groups, 3, 3), group=groups, pads=[1] * 4)
    return g.op("MaxPool", y, kernel_shape=[2, 2], strides=[2, 2])


@pytest.mark.parametrize("halos, stages", [(False, 3), (True, 5)])
def test_each_window_that_slides_has_a_halo_program(tilewright, halos, stages):
    g = Graph()
    text = program(tilewright, g, convolutions(g), *vendor(CHIP, halos=halos)).read_text()
    assert len(re.findall("^stage", text, re.M)) == stages


@pytest.mark.parametrize("groups", [48, 4])
def test_dense_groups_read_their_zeros_and_do_not_count_them(tilewright, groups):
    g = Graph()
    y = convolutions(g, groups)
    result = sim(tilewright, g, y, *vendor(CHIP), "--dtype", "bf16")
    assert result["macs"] == 2 * 12 * 12 * (48 * 5 + 96 * 9 * 48 // groups)
    assert result["layers"][1]["dram_read_bytes"] >= 2 * 9 * 48 * 96
    assert_matches(tilewright, g, [y], *vendor(CHIP), "--numerics", "f32")


def test_a_program_with_dense_groups_is_checked_and_read_back(tilewright):
    g = Graph()
    y, flags = convolutions(g), [*vendor(CHIP), "--dtype", "bfp8"]
    tilewright("check", saved(tilewright, g.model(y)), *flags)
    printed = program(tilewright, g, y, *flags)
    tilewright("check", saved(tilewright, g.model(y)), *flags, "--program", printed)


def test_kernels_start_slowly_only_under_vendor(tilewright):
    g = Graph()
    y = g.op("Softmax", g.input(64, 64))
    y = g.op("MatMul", g.op("Tanh", g.op("Neg", y)), g.normal(64, 64))

    def cycles(policy, formula, reduction):
        gaps = [f"--set=vendor.formula_gap={formula}", f"--set=vendor.reduction_gap={reduction}"]
        return sim(tilewright, g, y, "--chip", CHIP, "--fusion", policy, *gaps)["cycles"]

    assert cycles("vendor", 100, 7000) == cycles("vendor", 0, 0) + 7000 + 2 * 100
    assert cycles("max", 100, 7000) == cycles("max", 0, 0)


def test_the_host_takes_its_time_once_for_each_token(tilewright):
    config = tilewright.scratch / "config.json"
    sizes = {"hidden_size": 64, "intermediate_size": 128, "vocab_size": 256}
    counts = {"num_hidden_layers": 3, "num_attention_heads": 2}
    config.write_text(json.dumps({"model_type": "llama"} | sizes | counts))
    words = ["sim", config, "--prompt", "8", "--generate", "3"]
    fast, slow = (tilewright.json(*words, *vendor(CHIP, pass_gap=gap)) for gap in (0, "2 ms"))
    assert slow["token_seconds"] - fast["token_seconds"] == pytest.approx(2e-3)

"""Mapping files and the fusion policies, as a user meets them."""

import re

import pytest
from onnx import TensorProto, helper, save

CHIP = ("--chip", "tpu-v3-core")
GEMM = "gemm:512x384x256"
A, B, C = 4 * 512 * 384, 4 * 384 * 256, 4 * 512 * 256


def pins(folder, text):
    path = folder / "pins.yaml"
    path.write_text(f"version: 1\nlayers:\n{text}")
    return "--mapping", path


def traffic(report):
    return report["dram_read_bytes"], report["dram_write_bytes"]


def test_operands_that_fit_are_read_once(tilewright):
    assert traffic(tilewright.json("sim", GEMM, *CHIP)) == (A + B, C)


@pytest.mark.parametrize(
    "entry, expected",
    [
        ("block: {m: 128, k: 384, n: 64}, order: [m, n, k]", (A + 4 * B, C)),
        ("block: {m: 128, k: 384, n: 64}, order: [n, m, k]", (4 * A + B, C)),
        ("block: {m: 256, k: 128, n: 128}, order: [m, n, k]", (2 * A + 2 * B, C)),
        # Three passes: each writes the sums, and the last two read them back.
        ("block: {m: 256, k: 128, n: 256}, order: [k, m, n]", (A + B + 2 * C, 3 * C)),
        ("resident: [a, c]", (B, 0)),
    ],
)
def test_traffic_follows_the_pins(tilewright, tmp_path, entry, expected):
    flags = pins(tmp_path, f"  '*': {{{entry}}}\n")
    assert traffic(tilewright.json("sim", GEMM, *CHIP, *flags)) == expected
    tilewright("check", GEMM, *CHIP, *flags)


def test_spilled_sums_keep_the_accumulators_width(tilewright, tmp_path):
    flags = pins(tmp_path, "  '*': {block: {m: 256, k: 128, n: 256}, order: [k, m, n]}\n")
    report = tilewright.json("sim", GEMM, *CHIP, *flags, "--dtype", "bf16")
    assert traffic(report) == ((A + B) // 2 + 3 * C, 3 * C + C // 2)


def test_a_grid_sets_the_cores(tilewright, tmp_path):
    flags = pins(tmp_path, "  '*': {grid: [2, 3], block: {m: 512, k: 384, n: 256}}\n")
    report = tilewright.json("sim", GEMM, *CHIP, "--set", "cores=8", *flags)
    assert traffic(report) == (2 * A + 3 * B, C)


@pytest.mark.parametrize("settings", [(), ("--set", "cores=4", "--set", "scratchpad.size=256 KiB")])
def test_the_chosen_mapping_gives_the_same_time(tilewright, tmp_path, settings):
    path = tmp_path / "chosen.yaml"
    first = tilewright.json("sim", "resnet18", *CHIP, *settings, "--write-mapping", path)
    again = tilewright.json("sim", "resnet18", *CHIP, *settings, "--mapping", path)
    assert path.read_text().count("block:") >= 20
    assert again["cycles"] == pytest.approx(first["cycles"], rel=0.01)


@pytest.mark.parametrize(
    "text, line, cause",
    [
        ("  '*':\n    blok: {m: 1}\n", 4, "block"),
        ("  '*':\n    block: {m: 0}\n", 4, "m"),
        ("  '*':\n    order: [m, m, k]\n", 4, "once each"),
        ("  '*':\n    grid: [2, 2]\n", 4, "4 cores"),
        ("  conv11:\n    block: {m: 8}\n", 3, "'conv1'"),
        ("  '*':\n    block: {m: 99999, k: 99999, n: 99999}\n", 3, "scratchpad.size is 256 KiB"),
        ("  layer1.0.conv1: {resident: [c]}\n  layer1.0.conv2: {resident: []}\n", 4, "line 3"),
    ],
)
def test_a_pin_that_cannot_work_names_its_line(tilewright, tmp_path, text, line, cause):
    small = ("--set", "scratchpad.size=256 KiB")
    message = tilewright.refuses("sim", "resnet18", *CHIP, *small, *pins(tmp_path, text))
    assert f"pins.yaml:{line}:" in message and cause in message


def test_more_fusion_moves_less(tilewright):
    moved = [
        sum(traffic(tilewright.json("sim", "bert-base", *CHIP, "--fusion", policy)))
        for policy in ("max", "vendor", "none")
    ]
    assert moved[0] < moved[1] < moved[2]


def test_attention_scores_have_no_home(tilewright, tmp_path):
    flags = ("--set", "cores=2", "--set", "scratchpad.size=1 MiB", "--dim", "sequence=500")
    tilewright("compile", "bert-base", *CHIP, *flags, "--emit", "tile", "--out", tmp_path)
    sizes = re.findall(r"temporary \w+ @\d+ f32\[(\d+)\]", (tmp_path / "program.tile").read_text())
    assert sizes and max(map(int, sizes)) < 12 * 500 * 500


def test_the_smallest_scratchpad_is_enough_for_a_product(tilewright):
    tilewright("check", "gemm:50x70x30", *CHIP, "--set", "scratchpad.size=256 B")


def test_more_cores_share_a_network_whose_values_stay_on_chip(tilewright):
    def simulate(cores):
        flags = ("--chip", "tpu-v3", "--dtype", "bf16", "--set", f"cores={cores}")
        return tilewright.json("sim", "resnet50", *flags)

    one, two, eight = simulate(1), simulate(2), simulate(8)
    assert two["cycles"] < one["cycles"] / 1.45 and eight["cycles"] < one["cycles"] / 1.9
    assert two["dram_write_bytes"] == eight["dram_write_bytes"] == 2 * 1000  # only the result
    assert one["link_bytes"] == 0 < two["link_bytes"]
    assert any("noc.bandwidth" in note for note in two["notes"])


def test_a_slow_network_between_cores_is_left_unused(tilewright):
    flags = ("--chip", "tpu-v3", "--set", "noc.bandwidth=1 GB/s")
    assert tilewright.json("sim", "resnet18", *flags)["link_bytes"] == 0


def test_a_grid_sends_its_resident_result_to_the_first_core(tilewright, tmp_path):
    flags = ("--set", "cores=4", *pins(tmp_path, "  '*': {grid: [2, 2], resident: [a, b, c]}\n"))
    report = tilewright.json("sim", GEMM, *CHIP, *flags)
    assert traffic(report) == (0, 0) and report["link_bytes"] == C
    tilewright("check", GEMM, *CHIP, *flags)


@pytest.mark.parametrize(
    "name", ["d*", "<<", "null", "a\u2028b\u00a0", "long" * 300], ids=lambda n: n[:4]
)
def test_any_layer_name_pins_that_layer_alone(tilewright, tmp_path, name):
    def tensor(label):
        return helper.make_tensor_value_info(label, TensorProto.FLOAT, [64, 64])

    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["t"], name=name),
        helper.make_node("MatMul", ["t", "w"], ["y"], name="dense"),
    ]
    graph = helper.make_graph(nodes, "g", [tensor("x"), tensor("w")], [tensor("y")])
    model, path = tmp_path / "model.onnx", tmp_path / "chosen.yaml"
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), model)
    (apart := tmp_path / "apart.yaml").write_text('version: 1\nlayers: {"*": {}}\n')
    tilewright("sim", model, *CHIP, "--mapping", apart, "--write-mapping", path)
    first_entry = path.read_text().partition('  "dense"')[0]
    path.write_text(first_entry.replace("[c]", "[a, c]"))
    layers = tilewright.json("sim", model, *CHIP, "--mapping", path)["layers"]
    # x starts on chip; w is read for the first layer, and for the second as it is not pinned.
    assert sum(layer["dram_read_bytes"] for layer in layers) == 2 * 4 * 64 * 64
    assert layers[1]["dram_write_bytes"] == 4 * 64 * 64

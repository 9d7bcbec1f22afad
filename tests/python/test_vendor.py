"""A chip's `vendor` keys: stages and bytes against counts that are made here from the shapes, and
values against ONNX Runtime."""

import re

import pytest
from onnx_graphs import Graph, assert_matches, saved


def vendor(chip="tpu-v3-core", **settings):
    pairs = (f"--set=vendor.{key}={value}" for key, value in settings.items())
    return ["--chip", chip, "--fusion", "vendor", *pairs]


def sim(tilewright, g, y, *flags):
    return tilewright.json("sim", saved(tilewright, g.model(y)), *flags)


def program(tilewright, g, y, *flags):
    tilewright(
        "compile",
        saved(tilewright, g.model(y)),
        *flags,
        "--emit",
        "tile",
        "--out",
        tilewright.scratch / "out",
    )
    return tilewright.scratch / "out/program.tile"


def block(g):
    """A product, two elementwise operators, a softmax, and two more of those."""
    y = g.op("MatMul", g.input(40, 24), g.normal(24, 48))
    y = g.op("Softmax", g.op("Tanh", g.op("Add", y, g.normal(48))))
    return g.op("Sqrt", g.op("Sigmoid", y))


@pytest.mark.parametrize(
    "fuses, stages",
    [
        ("operators rows", 6),
        ("operators rows epilogues", 4),
        ("operators rows elementwise", 1),
        ("operators epilogues", 6),
    ],
)
def test_what_fuses_decides_the_stages(tilewright, fuses, stages):
    g = Graph()
    y, flags = block(g), vendor(fuses=fuses, recomputes=False)
    assert len(re.findall("^stage", program(tilewright, g, y, *flags).read_text(), re.M)) == stages
    assert_matches(tilewright, g, [y], *flags, "--numerics", "f32")


def test_a_gap_comes_between_stages_and_is_part_of_the_program(tilewright):
    g = Graph()
    y, rules = block(g), {"fuses": "operators rows", "recomputes": False}
    apart = sim(tilewright, g, y, *vendor(**rules, gap=7000))["cycles"]
    assert apart == sim(tilewright, g, y, *vendor(**rules, gap=0))["cycles"] + 5 * 7000
    printed = program(tilewright, g, y, *vendor(**rules, gap=7000))
    assert tilewright.json("sim", printed, "--chip", "tpu-v3-core")["cycles"] == apart
    assert sim(tilewright, g, y, "--chip", "tpu-v3-core", "--set=vendor.gap=7000")["cycles"] < 7000


@pytest.mark.parametrize("keeps, passes", [(False, 6), (True, 1)])
def test_values_may_stay_on_chip_between_operators(tilewright, keeps, passes):
    g = Graph()
    flags = vendor(fuses="operators rows", recomputes=False, keeps_values=keeps)
    assert sim(tilewright, g, block(g), *flags)["dram_write_bytes"] == passes * 4 * 40 * 48


@pytest.mark.parametrize("room, read, written", [(0, 88, 48), (3840, 48, 48), (99999, 48, 0)])
def test_the_smallest_ports_lie_on_chip_but_no_weights(tilewright, room, read, written):
    g = Graph()
    y, flags = g.op("MatMul", g.input(40, 24), g.input(24, 48)), vendor(resident_ports=room)
    result = sim(tilewright, g, y, *flags)
    assert result["dram_read_bytes"] == 4 * 24 * read
    assert result["dram_write_bytes"] == 4 * 40 * written
    assert_matches(tilewright, g, [y], *flags, "--numerics", "f32")


@pytest.mark.parametrize("width, written", [(1, 12), (8, 8 + 12), (16, 16 + 12 + 12)])
def test_narrow_images_and_results_are_copied_to_padded_ones(tilewright, width, written):
    g = Graph()
    y = g.op("Conv", g.input(2, 3, 10, 10), g.normal(12, 3, 3, 3), pads=[1] * 4)
    result = sim(tilewright, g, y, *vendor(channels=width))
    assert result["dram_write_bytes"] == 4 * 200 * written
    assert result["macs"] == 200 * 12 * 27


@pytest.mark.parametrize("chip", ["tpu-v3", "wormhole-n150"])
def test_padded_convolutions_equal_onnx_runtime(tilewright, chip):
    g, outputs = Graph(5), []
    for _ in range(6):
        y = g.input(g.pick(1, 2), depth := g.pick(1, 3, 40), *[9] * (rank := g.pick(1, 2)))
        for _ in range(2):
            taps, outer = g.pick(1, 2, 3), g.pick(1, 5, 40)
            sizes = {"strides": [g.pick(1, 2)] * rank, "pads": [g.pick(0, 1) % taps] * 2 * rank}
            y = g.op("Relu", g.op("Conv", y, g.normal(outer, depth, *[taps] * rank) / 8, **sizes))
            depth = outer
        outputs.append(y)
    assert_matches(tilewright, g, outputs, *vendor(chip, channels=32), "--numerics", "f32")


@pytest.mark.parametrize("chip", ["tpu-v6e", "h100", "wormhole-n150"])
def test_other_rules_give_the_same_values(tilewright, chip):
    g = Graph()
    rules = {"fuses": "operators rows", "keeps_values": True, "resident_ports": "64KiB"}
    flags = vendor(chip, **rules, recomputes=False, fetches=True, splits_sums=True)
    assert_matches(tilewright, g, [block(g)], *flags, "--numerics", "f32")


def test_a_library_sets_up_attention_and_collectives(tilewright):
    g = Graph()
    y = g.op("Attention", *(g.input(1, 2, 32, 16) for _ in "qkv"))
    attention = saved(tilewright, g.model(y, opset=23))
    for key, words in (
        ("attention_gap", [attention]),
        ("collective_gap", ["all-reduce:64", "--chips", 2]),
    ):
        plain, own = (tilewright.json("sim", *words, *vendor(**{key: gap})) for gap in (0, 900))
        assert own["cycles"] == plain["cycles"] + 900


def test_arrays_sustain_their_share_of_the_peak(tilewright):
    flags = ("--chip", "tpu-v6e", "--dtype", "bf16", "--set", "matrix.efficiency=0.6")
    result = tilewright.json("sim", "gemm:8192x8192x8192", *flags)
    assert 58 < result["matrix_utilisation_percent"] <= 60

"""A model on several chips: values against ONNX Runtime, and times against the links' rates."""

import numpy as np
import pytest
from onnx_graphs import Graph, assert_matches, saved

F32 = ("--numerics", "f32")
# With links this fast, every cut is worth making.
FAST = ("--set", "link.latency=0", "--set", "link.bandwidth=100TB/s")
TPU = ("--chip", "tpu-v3-core")


def transformer(g, batch):
    length, heads, size = g.pick(6, 8, 9), g.pick(2, 4, 6), 8
    width = heads * size
    ids = g.given(g.rng.integers(0, 50, (batch, length)))
    x = g.op("Gather", g.normal(50, width), ids)

    def linear(x, before, after):
        product = g.op("MatMul", x, g.normal(before, after) / np.float32(before**0.5))
        return g.op("Add", product, g.normal(after))

    def by_head(x, order):
        shape = np.array([batch, length, heads, size])
        return g.op("Transpose", g.op("Reshape", linear(x, width, width), shape), perm=order)

    scores = g.op("MatMul", by_head(x, [0, 2, 1, 3]), by_head(x, [0, 2, 3, 1]))
    weights = g.op("Softmax", g.op("Add", scores, g.input(batch, 1, 1, length)))
    mixed = g.op("Transpose", g.op("MatMul", weights, by_head(x, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
    mixed = g.op("Reshape", mixed, np.array([batch, length, width]))
    x = g.op("LayerNormalization", g.op("Add", x, linear(mixed, width, width)), g.normal(width))
    x = g.op("Add", x, linear(g.op("Relu", linear(x, width, 48)), 48, width))
    return [x, g.op("Softmax", linear(x, width, g.pick(24, 31)))]


def convolutions(g, batch):
    x = g.op("Conv", g.input(batch, 3, 9, 10), g.normal(12, 3, 3, 3), g.normal(12), pads=[1] * 4)
    groups = g.pick(1, 2, 12)
    y = g.op("Conv", g.op("Relu", x), g.normal(12, 12 // groups, 3, 3), group=groups, pads=[1] * 4)
    y = g.op("MaxPool", g.op("Concat", x, y, axis=g.pick(1, 2)), kernel_shape=[2, 2])
    return [g.op("GlobalAveragePool", y), g.op("ReduceMax", y, np.array([0, 1]))]


def experts(g, batch):
    inner = g.op("Relu", g.op("MatMul", g.input(batch, 1, 5, 7), g.normal(12, 7, 9)))
    weighted = g.op("Mul", g.op("MatMul", inner, g.normal(12, 9, 7)), g.input(batch, 12, 5, 1))
    return [g.op("ReduceSum", weighted, np.array([1]))]


@pytest.mark.parametrize("seed", range(36))
def test_any_split_gives_the_same_values(tilewright, seed):
    g = Graph(seed)
    outputs = (transformer, convolutions, experts)[seed % 3](g, g.pick(1, 2, 3, 4))
    chips = g.pick(2, 3, 4, 6, 8, 12)
    parts = g.pick(*(n for n in range(1, chips + 1) if chips % n == 0))
    topology = g.pick("ring", "torus-2d", "torus-3d", "switch")
    chip = g.pick("tpu-v3-core", "tpu-v4", "edge-npu", "wormhole-n150" if chips < 4 else "tpu-v3")
    flags = ("--chip", chip, "--chips", chips, "--tensor-parts", parts, *FAST, *F32)
    flags += ("--set", f"link.topology={topology}", "--fusion", g.pick("max", "max", "vendor"))
    assert_matches(tilewright, g, outputs, *flags)


@pytest.mark.parametrize("parts", [1, 2, 4])
def test_gradients_are_summed_over_the_chips(tilewright, parts):
    g = Graph()
    weights = g.operand(g.normal(8, 12))
    hidden = g.op("Tanh", g.op("MatMul", g.input(16, 8), weights))
    model = saved(tilewright, g.model(g.op("MatMul", hidden, g.normal(12, 4))))
    on_host, _ = tilewright.run(model, g.inputs, "--grad", weights)
    flags = (*TPU, "--chips", 4, "--tensor-parts", parts, *FAST, *F32)
    on_chips, _ = tilewright.run(model, g.inputs, "--grad", weights, *flags)
    np.testing.assert_allclose(on_chips[1], on_host[1], atol=1e-4)


@pytest.mark.parametrize("size", [1, 5, 4096, 100003])
@pytest.mark.parametrize("chips, topology", [(2, "ring"), (5, "ring"), (12, "torus-3d")])
def test_all_reduce_of_any_size(tilewright, size, chips, topology):
    x = np.random.default_rng(size).integers(-99, 99, (chips, size)).astype("f4")
    flags = ("--chip", "tpu-v3", "--chips", chips, "--set", f"link.topology={topology}")
    flags += ("--set", "scratchpad.size=64KiB")
    (y,), _ = tilewright.run(f"all-reduce:{size}", {"x": x}, *flags)
    np.testing.assert_array_equal(y[0], x.sum(0))


def all_reduce(tilewright, size, chips, topology, *flags):
    links = ("link.bandwidth=50GB/s", "link.latency=1us", f"link.topology={topology}")
    settings = [word for link in links for word in ("--set", link)]
    return tilewright.json("sim", f"all-reduce:{size}", *TPU, "--chips", chips, *settings, *flags)


@pytest.mark.parametrize("chips, topology", [(2, "ring"), (8, "ring"), (64, "torus-3d")])
def test_a_large_all_reduce_runs_at_the_links_rate(tilewright, chips, topology):
    size = 1 << 24
    report = all_reduce(tilewright, size, chips, topology)
    sent = 2 * (chips - 1) / chips * 4 * size
    assert 1 <= report["seconds"] / (sent / 50e9) <= 1.2
    exact = all_reduce(tilewright, size, chips, topology, "--exact")
    assert report["cycles"] == pytest.approx(exact["cycles"], rel=0.005)


@pytest.mark.parametrize(
    "topology, hops", [("ring", 126), ("torus-2d", 28), ("torus-3d", 18), ("switch", 12)]
)
def test_a_small_all_reduce_takes_its_hops(tilewright, topology, hops):
    assert hops <= 1e6 * all_reduce(tilewright, 64, 64, topology)["seconds"] <= 1.2 * hops + 8


def test_counts_are_over_all_chips(tilewright):
    bert = ("sim", "bert-base", "--dim", "batch=4", "--chip", "tpu-v4", "--dtype", "bf16")
    one, four = (tilewright.json(*bert, "--chips", n) for n in (1, 4))
    assert four["macs"] == one["macs"] and four["bound_cycles"] <= four["cycles"] < one["cycles"]
    assert four["area_mm2"] == pytest.approx(4 * one["area_mm2"])
    assert sum(row["cycles"] for row in four["layers"]) == four["cycles"]


def test_weights_that_fit_no_chip_are_shared(tilewright):
    g = Graph()
    hidden = g.op("Relu", g.op("MatMul", g.input(4, 512), g.normal(512, 1024)))
    result = g.op("MatMul", hidden, g.normal(1024, 512))
    small = (*TPU, "--set", "dram.size=1536KiB")
    assert "DRAM" in tilewright.refuses("sim", saved(tilewright, g.model(result)), *small)
    assert_matches(tilewright, g, result, *small, "--chips", 4, *F32)


def test_the_written_program_is_the_timed_one(tilewright, tmp_path):
    flags = (*TPU, "--chips", 6, "--set", "link.topology=torus-2d")
    tilewright("compile", "all-reduce:1001", *flags, "--emit", "tile", "--out", tmp_path)
    written = (tmp_path / "program.tile", *TPU, *flags[-2:])
    timed = tilewright.json("sim", "all-reduce:1001", *flags)
    assert tilewright.json("sim", *written)["cycles"] == timed["cycles"]
    x = np.arange(6 * 1001, dtype="f4").reshape(6, -1)
    np.testing.assert_array_equal(tilewright.run(written[0], {"x": x}, *TPU)[0][0][0], x.sum(0))


def test_check_compares_each_chips_pieces(tilewright):
    g = Graph()
    model = saved(tilewright, g.model(transformer(g, 2)))
    flags = (*TPU, "--chips", 4, "--tensor-parts", 2, *FAST)
    report = tilewright.json("check", model, *flags, *tilewright.input_flags(g.inputs))
    assert report["verdict"] == "passed" and len(report["layers"]) >= 4


PASSING = """tile 1 chips 4
buffer x input dram @0 f32[8] buffer y output dram @64 f32[8]
buffer s temporary scratchpad @0 f32[8]
input "x" f32[4, 8] in x cut 0 among 4
output "y" f32[4, 8] in y cut 0 among 4
stage { buffer wire ring load -> store @64 f32[8] among 4
  load: copy s[0; 8:1] = x[0; 8:1] load: fence
  load: acquire wire load: copy wire[0; 8:1] = s[0; 8:1] load: fence load: release wire
  store: acquire wire store: copy y[0; 8:1] = wire[0; 8:1] store: fence store: release wire
}"""


def test_a_ring_leads_to_the_next_chip(tilewright, tmp_path):
    (tmp_path / "a.tile").write_text(PASSING)
    x = np.arange(32, dtype="f4").reshape(4, 8)
    (y,), _ = tilewright.run(tmp_path / "a.tile", {"x": x}, *TPU)
    np.testing.assert_array_equal(y, np.roll(x, 1, 0))


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("= wire[0; 8:1]", "= s[0; 8:1]", "'s'"),  # the other chip's signal orders nothing here
        ("wire[0; 8:1] = s[0; 8:1]", "wire[0; 8:1] = x[0; 8:1]", "on another chip"),
        ("f32[8] among 4", "f32[8] among 3", "does not divide"),
        ("in x cut 0 among 4", "in x cut 0 among 2 cut 1 among 2", "equal pieces"),
        ("store: fence", "store: fence if chip == 1 { store: fence }", "depend on the chip"),
        ("wire[0; 8:1] = s[0; 8:1]", "wire[0; 8 - chip:1] = s[0; 8 - chip:1]", "on the chip"),
        ("= x[0; 8:1]", "= x[chip; 8:1]", "'x'"),
    ],
)
def test_the_verifier_knows_the_chips_apart(tilewright, tmp_path, old, new, cause):
    (tmp_path / "a.tile").write_text(PASSING.replace(old, new))
    assert cause in tilewright.refuses("check", tmp_path / "a.tile", *TPU)


@pytest.mark.parametrize(
    "flags, cause",
    [
        (("sim", *TPU, "--chips", 4, "--tensor-parts", 3), "does not divide"),
        (("compile", "--chips", 2, "--emit", "tape"), "--chips needs --chip"),
        (("sim", "--chip", "vtpu", "--chips", 2), "one chip"),
        (("compile", "--chip", "wormhole-n150", "--chips", 2, "--emit", "metalium"), "one chip"),
        (("compile", *TPU, "--chips", 2, "--emit", "tog"), "one chip"),
    ],
)
def test_what_takes_one_chip_says_so(tilewright, tmp_path, flags, cause):
    out = ("--out", tmp_path / "out") if flags[0] == "compile" else ()
    done = tilewright.attempt(flags[0], "gemm:64x64x64", *flags[1:], *out)
    assert done.returncode and cause in done.stderr and not (tmp_path / "out").exists()

"""Tensix chips as a user meets them: their arithmetic, residency, pins and accuracy."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT
from onnx_graphs import Graph, assert_matches, saved

CHIP = ("--chip", "wormhole-n150")


def pins(folder, **entry):
    path = folder / "pins.yaml"
    path.write_text(json.dumps({"version": 1, "layers": {"*": entry}}))
    return "--mapping", path


def leading(x, bits):
    fraction, exponent = np.frexp(x.astype(float))
    return np.ldexp(np.trunc(fraction * 2**bits), exponent - bits)


def bf16(x):
    fraction, exponent = np.frexp(x)
    return np.ldexp(np.rint(fraction * 256), exponent - 8)


def block_float(x, bits):
    """Each 16 of a row take the exponent of their largest."""
    groups = np.pad(x, ((0, 0), (0, -x.shape[1] % 16))).reshape(len(x), -1, 16).astype(float)
    unit = np.ldexp(1.0, np.frexp(np.abs(groups).max(2, keepdims=True))[1] - bits)
    rounded = np.clip(np.rint(groups / unit), 1 - 2**bits, 2**bits - 1) * unit
    return rounded.reshape(len(x), -1)[:, : x.shape[1]]


def multiply(tilewright, a, b, *flags):
    graph = Graph()
    model = graph.model(graph.op("MatMul", graph.given(a), graph.given(b)))
    return tilewright.run(saved(tilewright, model), graph.inputs, *CHIP, *flags)[0][0]


def factors(m, k, n):
    rng = np.random.default_rng(7)
    return rng.standard_normal((m, k), np.float32), rng.standard_normal((k, n), np.float32)


@pytest.mark.parametrize(
    "phases, fidelity", list(enumerate(["LoFi", "HiFi2", "HiFi3", "HiFi4"], 1))
)
def test_each_fidelity_adds_its_phase(tilewright, phases, fidelity):
    a, b = factors(70, 100, 45)
    a_high, b_high = leading(a, 7), leading(b, 5)
    a_low, b_low = leading(a, 11) - a_high, leading(b, 10) - b_high
    terms = [a_high @ b_high, a_high @ b_low, a_low @ b_high, a_low @ b_low]
    got = multiply(tilewright, a, b, "--set", f"matrix.fidelity={fidelity}")
    np.testing.assert_allclose(got, sum(terms[:phases]), rtol=0, atol=2e-5)


def test_a_16_bit_dst_rounds_after_each_tile(tilewright):
    rng = np.random.default_rng(3)  # integers, so that nothing else rounds
    a, b = (rng.integers(-30, 31, shape).astype(np.float32) for shape in ((40, 200), (200, 50)))
    want = np.zeros((40, 50))
    for k in range(0, 200, 32):
        want = bf16(want + a[:, k : k + 32] @ b[k : k + 32])
    assert (want != bf16(a @ b)).any()
    np.testing.assert_array_equal(multiply(tilewright, a, b, "--set=matrix.accumulate=bf16"), want)
    np.testing.assert_array_equal(multiply(tilewright, a, b), a @ b)


@pytest.mark.parametrize("dtype, bits, fidelity", [("bfp8", 7, "HiFi2"), ("bfp4", 3, "LoFi")])
def test_block_floats_share_an_exponent_along_each_face_row(tilewright, dtype, bits, fidelity):
    a, b = factors(37, 75, 41)  # no row is a whole number of faces
    want = block_float(block_float(a, bits) @ block_float(b, bits), bits)
    got = multiply(tilewright, a, b, "--dtype", dtype, "--set", f"matrix.fidelity={fidelity}")
    np.testing.assert_array_equal(got, want)


def encoder_block(graph, tokens=96, heads=4, width=128):
    def dense(x, rows, columns):
        product = graph.op("MatMul", x, graph.normal(rows, columns) / np.float32(rows**0.5))
        return graph.op("Add", product, graph.normal(columns))

    def by_head(x, order):
        return graph.op("Transpose", graph.op("Reshape", x, [tokens, heads, -1]), perm=order)

    x = graph.input(tokens, width)
    q, k, v = (by_head(dense(x, width, width), p) for p in ([1, 0, 2], [1, 2, 0], [1, 0, 2]))
    mixed = graph.op("MatMul", graph.op("Softmax", graph.op("MatMul", q, k)), v)
    joined = graph.op("Reshape", graph.op("Transpose", mixed, perm=[1, 0, 2]), [tokens, width])
    x = graph.op("Add", x, dense(joined, width, width))
    x = graph.op("LayerNormalization", x, graph.normal(width), graph.normal(width))
    return dense(graph.op("Gelu", dense(x, width, 300)), 300, width)


@pytest.mark.parametrize("chip", ["wormhole-n150", "blackhole-p150"])
def test_a_transformer_block_stays_on_the_chip(tilewright, chip):
    graph = Graph()
    output = encoder_block(graph)
    report = assert_matches(tilewright, graph, output, "--chip", chip, "--numerics", "f32")
    assert report["host_layers"] == []
    timed = tilewright.json("sim", saved(tilewright, graph.model(output)), "--chip", chip)
    assert timed["dram_write_bytes"] == 4 * 96 * 128
    assert 0 < max(link["utilisation_percent"] for link in timed["links"]) <= 100


def test_check_allows_for_what_a_low_fidelity_cuts(tilewright):
    """LoFi keeps 5 bits of b, so each product by 1.0615 loses 5.8%."""
    graph = Graph()
    b = np.eye(32, dtype=np.float32) * np.float32(1.0615)
    model = saved(tilewright, graph.model(graph.op("MatMul", graph.input(32, 32), b)))
    report = tilewright.json("check", model, *CHIP, "--set", "matrix.fidelity=LoFi")
    assert 0.057 < report["error"] < 0.075


@pytest.mark.parametrize(
    "dtype, masked, passes",
    [
        ("bf16", np.finfo(np.float32).min, True),
        ("f16", np.finfo(np.float32).min, True),
        ("f16", -1e5, False),
    ],
)
def test_check_tells_a_mask_from_an_overflow(tilewright, dtype, masked, passes):
    graph = Graph()
    keep = graph.given(np.tri(40, dtype=bool))
    others = graph.given(np.float32([masked]))  # an input, which the mapper cannot know for a mask
    model = graph.model(graph.op("Where", keep, graph.input(40, 40), others))
    flags = (*CHIP, "--dtype", dtype, *tilewright.input_flags(graph.inputs))
    done = tilewright.attempt("check", saved(tilewright, model), *flags)
    assert (done.returncode == 0) if passes else ("error of inf" in done.stderr), done.stderr


def test_resident_operands_cause_no_dram_traffic(tilewright, tmp_path):
    flags = (*CHIP, *pins(tmp_path, grid=[4, 3], split="multicast-2d", resident=["a", "c"]))
    report = tilewright.json("sim", "gemm:300x200x250", *flags)
    assert (report["dram_read_bytes"], report["dram_write_bytes"]) == (4 * 200 * 250, 0)
    tilewright("check", "gemm:300x200x250", *flags, "--numerics", "f32")


@pytest.mark.parametrize("gemm", ["gemm:500x300x700", "gemm:20x512x2000", "gemm:3000x64x40"])
def test_a_written_mapping_or_program_takes_the_same_time(tilewright, tmp_path, gemm):
    path = tmp_path / "chosen.yaml"
    cycles = tilewright.json("sim", gemm, *CHIP, "--write-mapping", path)["cycles"]
    assert tilewright.json("sim", gemm, *CHIP, "--mapping", path)["cycles"] <= 1.02 * cycles
    tilewright("compile", gemm, *CHIP, "--emit", "tile", "--out", tmp_path / "out")
    assert tilewright.json("sim", tmp_path / "out/program.tile", *CHIP)["cycles"] == cycles


def test_the_manuals_program_multiplies(tilewright, tmp_path):
    text = re.search("```tile\n(.*?)```", (ROOT / "docs/tensix.md").read_text(), re.DOTALL)[1]
    (tmp_path / "example.tile").write_text(text)
    a, b = (np.rint(4 * x) for x in factors(128, 256, 128))
    (got,), _ = tilewright.run(tmp_path / "example.tile", {"a": a, "b": b}, *CHIP)
    np.testing.assert_array_equal(got, a @ b)


@pytest.mark.parametrize(
    "entry, message",
    [
        ({"grid": [9, 2]}, "needs 9 by 2 cores, and wormhole-n150 has 8 by 8"),
        ({"block": {"m": 512, "k": 512, "n": 512}}, r"needs 3 MiB of scratchpad.* is 1\.337 MiB"),
        ({"subblock": {"m": 64, "n": 128}}, "needs 8 tiles of Dst, which holds 4"),
        ({"block": {"m": 100}}, "block m is 100, and must be whole tiles of 32"),
        ({"block": {"n": 96}, "subblock": {"n": 64}}, "does not divide the block's 96"),
        ({"split": "multicast"}, "the nearest choice is 'multicast-a'"),
        ({"grid": [2, 2], "resident": ["a"]}, r"needs 16\.\d+ MiB of scratchpad"),
    ],
)
def test_pins_that_cannot_work_say_why(tilewright, tmp_path, entry, message):
    refusal = tilewright.refuses("sim", "gemm:4096x4096x4096", *CHIP, *pins(tmp_path, **entry))
    assert re.search(f"pins.yaml:1: .*{message}", refusal), refusal


def test_only_a_mesh_multicasts(tilewright, tmp_path):
    flags = ("--chip", "tpu-v3", *pins(tmp_path, split="multicast-2d"))
    assert "is for mesh chips" in tilewright.refuses("sim", "gemm:64x64x64", *flags)


def test_dram_bandwidth_is_within_a_tenth_of_silicon(tilewright, shared, monkeypatch):
    monkeypatch.setenv("TILEWRIGHT", str(tilewright.path))
    command = [sys.executable, ROOT / "validate/tensix.py", shared / "reference/tensix", "banks"]
    *_, row = subprocess.check_output(command, text=True).splitlines()
    assert float(row.split("|")[3].strip(" %")) <= 10

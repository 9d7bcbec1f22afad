"""Models compiled to vTPU words, against ONNX Runtime and NumPy."""

import json

import networks
import numpy as np
import onnx
import pytest
from onnx_graphs import Graph, oracle

CHIP = ("--chip", "vtpu")
ODD_CHIPS = [
    (),
    ("--set", "cores=1", "--set", "matrix.count=3", "--set", "shared.size=0"),
    ("--set", "scratchpad.size=8 KiB", "--set", "program.words=50"),
    ("--fusion", "vendor"),
    ("--fusion", "none"),
]


def saved(graph, outputs, folder):
    onnx.save(graph.model(outputs), folder / "model.onnx")
    return folder / "model.onnx"


def compare(tilewright, graph, outputs, folder, share, *flags, on_host=0):
    path = saved(graph, outputs, folder)
    got, report = tilewright.run(path, graph.inputs, *CHIP, *flags)
    assert len(report["host_layers"]) == on_host
    for ours, theirs in zip(got, oracle(path, graph.inputs), strict=True):
        assert ours.dtype == theirs.dtype
        if share == 0:
            np.testing.assert_array_equal(ours, theirs)
        else:
            np.testing.assert_allclose(ours, theirs, 0, share * np.abs(theirs).max())


@pytest.mark.parametrize("seed", range(10))
def test_an_int8_product_is_exact(tilewright, tmp_path, seed):
    g = Graph(seed)
    m, k, n = g.rng.integers(1, 90, 3)
    a = g.given(g.integers(np.int8, *g.pick((), (2,)), m, k))
    b = g.pick(g.given, g.operand)(g.integers(np.int8, n, k))
    sums = g.op("MatMulInteger", a, g.op("Transpose", b))
    biased = g.op("Add", sums, g.integers(np.int16, n).astype(np.int32))
    compare(tilewright, g, g.op("Relu", biased), tmp_path, 0, *ODD_CHIPS[seed % 5])


@pytest.mark.parametrize(("kind", "dtype"), [("MatMulInteger", np.int8), ("MatMul", np.float32)])
def test_a_report_says_when_the_host_lays_out_inputs(tilewright, tmp_path, kind, dtype):
    g = Graph()
    product = g.op(kind, g.given(np.ones((5, 7), dtype)), np.ones((7, 3), dtype))
    notes = tilewright.json("sim", saved(g, product, tmp_path), *CHIP)["notes"]
    assert any("the host lays out" in note for note in notes) == (dtype == np.int8)


@pytest.mark.parametrize("groups", [1, 3, 6])
def test_an_int8_convolution_is_exact(tilewright, tmp_path, groups):
    g = Graph(groups)
    image, weights = g.integers(np.int8, 2, 6, 9, 7), g.integers(np.int8, 6, 6 // groups, 3, 3)
    sums = g.op("ConvInteger", g.given(image), weights, group=groups, pads=[1] * 4, strides=[2, 1])
    (got,), report = tilewright.run(saved(g, sums, tmp_path), g.inputs, *CHIP)
    padded = np.pad(image.astype(np.int32), [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2]
    windows = windows.reshape(2, groups, -1, 5, 7, 3, 3)
    grouped = weights.reshape(groups, -1, *weights.shape[1:])
    wanted = np.einsum("ngcyxij,gocij->ngoyx", windows, grouped).reshape(2, 6, 5, 7)
    assert report["host_layers"] == []
    np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("seed", range(10))
def test_a_random_network_is_close(tilewright, tmp_path, seed):
    path, feed = networks.random_model(tmp_path / "model.onnx", seed)
    got, report = tilewright.run(path, feed, *CHIP, *ODD_CHIPS[seed % 5])
    assert set(report["host_layers"]) <= {"gather0"}
    networks.assert_close(got, networks.reference(path, feed), 0.03)


def test_activations_need_no_host(tilewright, tmp_path):
    g = Graph()
    x = g.given(np.linspace(-12, 12, 3001, dtype=np.float32))
    kinds = "Relu LeakyRelu Elu Selu Sigmoid HardSigmoid HardSwish Tanh Erf Gelu Softsign Abs Neg"
    outputs = [g.op(kind, x) for kind in kinds.split()]
    outputs += [g.op("Gelu", x, approximate="tanh"), g.op("Sqrt", g.op("Abs", x))]
    outputs += [g.op("Clip", x, np.float32(0), np.float32(6)), g.op("Exp", x)]
    compare(tilewright, g, outputs, tmp_path, 5e-6, "--set", "arithmetic=executor")
    compare(tilewright, g, outputs, tmp_path, 2e-5)  # the RTL's reciprocal alone is 1.2e-5 low


@pytest.mark.parametrize("shape", [(5, 3), (37, 100), (3, 700), (2, 5000), (1, 40000)])
def test_rows_of_any_length(tilewright, tmp_path, shape):
    g = Graph()
    x = g.input(*shape)
    outputs = [g.op("Softmax", x), g.op("Softmax", x, axis=0), g.op("ReduceMin", x, np.array([1]))]
    outputs += [g.op("LayerNormalization", x, g.normal(shape[1]), g.normal(shape[1]))]
    compare(tilewright, g, outputs, tmp_path, 2e-5)


def test_what_the_chip_lacks_runs_on_the_host_and_is_named(tilewright, tmp_path):
    g = Graph()
    hidden = g.op("Sin", g.op("MatMul", g.input(4, 20), g.normal(20, 9) / 4))
    compare(tilewright, g, g.op("MatMul", hidden, g.normal(9, 3)), tmp_path, 0.03, on_host=1)
    assert "(Sin) runs on the host: the vector unit" in tilewright(
        "sim", tmp_path / "model.onnx", *CHIP
    )


def test_the_base_revision_does_integers_and_leaves_floats_to_the_host(tilewright, tmp_path):
    g = Graph()
    sums = g.op("MatMulInteger", g.given(g.integers(np.int8, 33, 40)), g.integers(np.int8, 40, 21))
    outputs = [sums, g.op("Relu", g.input(5))]
    compare(tilewright, g, outputs, tmp_path, 0, "--set", "revision=base", on_host=1)


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_the_emitted_files_alone_compute_the_model(tilewright, tmp_path, dtype):
    g = Graph()
    x, weights = (g.rng.integers(-9, 9, shape).astype(dtype) for shape in [(21, 35), (35, 18)])
    path = saved(
        g, g.op("MatMulInteger" if dtype == np.int8 else "MatMul", g.given(x), weights), tmp_path
    )
    chip, out = (*CHIP, "--set", "program.words=20"), tmp_path / "out"
    tilewright("compile", path, *chip, "--emit", "vtpu", "--out", out)
    (part,) = json.loads((out / "manifest.json").read_text())["parts"]
    (source,), (result,) = part["inputs"], part["outputs"]
    hbm = np.fromfile(out / part["image"], np.uint8)
    if dtype == np.int8:
        element, address, _ = np.load(out / source["placement"]).T
        hbm[address] = x.ravel().view(np.uint8)[element]
    else:
        hbm[source["address"] :][: x.nbytes] = x.ravel().view(np.uint8)
    hbm.tofile(tmp_path / "in.bin")

    first, *rest = (out / launch["hex"] for launch in part["launches"])
    assert rest
    later = [word for launch in rest for word in ("--then", launch)]
    tilewright("run", first, *later, *chip, "--memory", tmp_path / "in.bin", "--out", tmp_path)
    stored = {"f32": np.float32, "int32": np.int32}[result["stored_as"]]
    got = np.fromfile(tmp_path / "hbm.bin", stored, 21 * 18, offset=result["address"])
    np.testing.assert_array_equal(got.reshape(result["shape"]), x.astype(int) @ weights.astype(int))

    for launch in part["launches"]:
        tilewright("check", out / launch["source"], *chip)
    cycles = sum(tilewright.json("sim", launch, *chip)["cycles"] for launch in [first, *rest])
    reloading = sum(launch["words"] for launch in part["launches"][1:])
    assert tilewright.json("sim", path, *chip)["cycles"] == cycles + reloading


def test_names_stay_comments(tilewright, tmp_path):
    name = "a\nHALT\rHALT\x0cHALT\x85HALT\u2028HALT %s\\"
    g = Graph()
    model = g.model(g.op("Relu", g.input(4)))
    model.graph.node[0].name = model.graph.node[0].output[0] = model.graph.output[0].name = name
    onnx.save(model, tmp_path / "model.onnx")
    tilewright("compile", tmp_path / "model.onnx", *CHIP, "--emit", "vtpu", "--out", tmp_path)
    comment, *code = (tmp_path / "program_0.s").read_text().splitlines()
    assert comment == r"# a\x0aHALT\x0dHALT\x0cHALT\xc2\x85HALT\xe2\x80\xa8HALT %s" + "\\"
    (part,) = json.loads((tmp_path / "manifest.json").read_text())["parts"]
    assert len(code) == part["launches"][0]["words"] and part["outputs"][0]["name"] == name


def test_another_type_or_chip_is_refused(tilewright, tmp_path):
    assert "has no bfp8" in tilewright.refuses("sim", "gemm:8x8x8", *CHIP, "--dtype", "bfp8")
    other = ("--chip", "tpu-v1", "--emit", "vtpu", "--out", tmp_path / "out")
    assert "does not run vTPU code" in tilewright.refuses("compile", "gemm:8x8x8", *other)
    assert not (tmp_path / "out").exists()

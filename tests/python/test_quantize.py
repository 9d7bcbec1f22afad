"""`quantize`, and quantised models, against ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import helper, numpy_helper
from onnx_graphs import Graph, oracle
from onnxruntime import quantization
from rounding import assert_only_ties_differ

SAMPLES = np.random.default_rng(1).normal(size=(21, 3, 8, 8)).astype(np.float32)


def save_network(path, opset=17, batch="n"):
    rng = np.random.default_rng(0)
    shapes = {"w1": (8, 3, 3, 3), "b1": (8,), "w2": (8, 2, 3, 3), "w3": (16, 128), "w4": (16, 10)}
    weights = {name: rng.normal(size=shape) * 0.2 for name, shape in shapes.items()}
    weights["w1"][0] *= 0.01  # needs a scale of its own
    weights["w1"][1] = 0
    nodes = [
        helper.make_node("Conv", ["x", "w1", "b1"], ["a"], "conv1", pads=[1] * 4),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node(
            "Conv", ["b", "w2"], ["c"], "conv2", pads=[1] * 4, group=4, strides=[2, 2]
        ),
        helper.make_node("Flatten", ["c"], ["d"]),
        helper.make_node("Gemm", ["d", "w3"], ["e"], "fc", transB=1),
        helper.make_node("MatMul", ["e", "w4"], ["y"], "head"),
    ]
    graph = helper.make_graph(
        nodes,
        "net",
        [helper.make_tensor_value_info("x", 1, [batch, 3, 8, 8])],
        [helper.make_tensor_value_info("y", 1, [batch, 10])],
        [numpy_helper.from_array(w.astype(np.float32), name) for name, w in weights.items()],
    )
    opsets = [helper.make_opsetid("", opset)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def reference(path, x=SAMPLES):
    """By the operators' definitions: ONNX Runtime's fused 8-bit kernels may saturate."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(path, options).run(None, {"x": x})[0]


def error(got, wanted):
    return np.abs(got - wanted).max() / np.abs(wanted).max()


def initializers(path):
    return {t.name: numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}


@pytest.fixture
def quantize(tilewright, tmp_path):
    def call(*flags, samples=SAMPLES, how=tilewright.json, **network):
        model = save_network(tmp_path / "net.onnx", **network)
        inputs = tilewright.input_flags({"x": samples})
        return how("quantize", model, *inputs, "--out", tmp_path / "int8.onnx", *flags)

    return call


@pytest.mark.parametrize(("opset", "dtype"), [(11, "int8"), (13, "int8"), (17, "uint8")])
def test_the_model_is_standard_and_close(tilewright, quantize, tmp_path, opset, dtype):
    report = quantize("--activations", dtype, opset=opset)
    path = tmp_path / "int8.onnx"
    onnx.checker.check_model(path, full_check=True)
    ort.InferenceSession(path)
    assert [row["name"] for row in report["quantized"]] == ["conv1", "conv2", "fc", "head"]
    assert 0 < error(reference(path), reference(tmp_path / "net.onnx")) < 0.04

    stored, original = initializers(path), initializers(tmp_path / "net.onnx")
    assert not {"w1", "w2", "w3", "w4"} & stored.keys()
    assert stored["w1_quantized"].dtype == np.int8 and stored["x_zero_point"].dtype == dtype
    for name, axes in [("w2", (1, 2, 3)), ("w3", 1), ("w4", 0)]:
        largest = np.abs(original[name]).max(axis=axes)
        np.testing.assert_allclose(stored[f"{name}_scale"].ravel(), largest / 127, rtol=1e-6)

    (got,), _ = tilewright.run(path, {"x": SAMPLES})
    assert np.median(np.abs(got - reference(path))) < 1e-5
    assert error(got, reference(path)) < 0.01


@pytest.mark.parametrize("batch", ["n", 1, 4])
def test_every_sample_counts(quantize, batch):
    samples = SAMPLES.astype(np.float64)
    samples[-1, 0, 0, 0] = 50
    first = quantize(samples=samples, batch=batch)["quantized"][0]
    assert (first["input_low"], first["input_high"]) == pytest.approx((samples.min(), 50))


def test_a_percentile_clips_outliers(quantize):
    first = quantize("--percentile", "99", batch=7)["quantized"][0]
    wanted = np.percentile(SAMPLES, [1, 99], method="nearest")
    assert [first["input_low"], first["input_high"]] == pytest.approx(wanted, abs=0.005)


def test_skipped_layers_keep_their_weights(quantize, tmp_path):
    assert [row["name"] for row in quantize("--skip", "conv*")["quantized"]] == ["fc", "head"]
    assert {"w1", "w2"} <= initializers(tmp_path / "int8.onnx").keys()


def test_refusals_leave_no_file(tilewright, quantize, tmp_path):
    poisoned = SAMPLES.copy()
    poisoned[9, 0, 0, 0] = np.nan
    for cause, flags, changes in [
        ("samples 8 to 15: 'x' holds a NaN", [], {"samples": poisoned}),
        ("needs at least 32", [], {"batch": 32}),
        ("has 0 samples", [], {"samples": SAMPLES[:0]}),
        ("opset 9 has no QuantizeLinear", [], {"opset": 9}),
        ("'conv3' matches no", ["--skip", "conv3"], {}),
        ("nothing to quantise", ["--skip", "*"], {}),
    ]:
        assert cause in quantize(*flags, how=tilewright.refuses, **changes)
        assert not (tmp_path / "int8.onnx").exists()


def test_a_sample_may_not_decide_a_shape(tilewright, tmp_path):
    g = Graph()
    x, ends = g.input(1, 4), g.given(np.array([3]))
    part = g.op("Slice", x, [0], ends, [1])
    onnx.save(g.model(g.op("MatMul", part, g.normal(3, 2))), tmp_path / "m.onnx")
    samples = tilewright.input_flags({x: g.normal(2, 4), ends: np.array([3, 2])})
    out = ["--out", tmp_path / "int8.onnx"]
    refusal = tilewright.refuses("quantize", tmp_path / "m.onnx", *samples, *out)
    assert f"input '{ends}' decides a shape" in refusal


class Reader(quantization.CalibrationDataReader):
    def __init__(self):
        self.batches = iter([{"x": SAMPLES}])

    def get_next(self):
        return next(self.batches, None)


def products_of(tilewright, path, tmp_path):
    tilewright("compile", path, "--dim", "n=2", "--emit", "graph", "--out", tmp_path)
    lines = (tmp_path / "model.graph").read_text().splitlines()
    return [line for line in lines if " = conv " in line or " = matmul " in line]


@pytest.mark.parametrize("style", ["ours", "QDQ", "QOperator", "dynamic"])
def test_quantised_products_run_in_integers(tilewright, quantize, tmp_path, style):
    quantize()
    source, path = tmp_path / "net.onnx", tmp_path / "int8.onnx"
    unsigned = quantization.QuantType.QUInt8
    if style == "dynamic":
        quantization.quantize_dynamic(source, path, weight_type=unsigned)
    elif style != "ours":
        form = quantization.QuantFormat[style]
        kind = unsigned if style == "QOperator" else quantization.QuantType.QInt8
        types = {"activation_type": kind, "weight_type": kind}
        quantization.quantize_static(source, path, Reader(), form, per_channel=True, **types)
    products = products_of(tilewright, path, tmp_path)
    assert len(products) >= 4 and all(": int32[" in line for line in products)
    (got,), _ = tilewright.run(path, {"x": SAMPLES})
    assert np.median(np.abs(got - reference(path))) < 1e-5
    assert error(got, reference(path)) < 0.02


@pytest.mark.parametrize("chip", [(), ("--chip", "tpu-v1")])
def test_only_ties_differ_from_onnx_runtime(tilewright, quantize, tmp_path, chip):
    quantize()
    assert_only_ties_differ(tilewright, tmp_path / "int8.onnx", {"x": SAMPLES}, tmp_path, *chip)


def test_an_int8_chip_is_exact_and_check_shows_what_int8_costs(tilewright, quantize, tmp_path):
    quantize()
    source, path = tmp_path / "net.onnx", tmp_path / "int8.onnx"
    check = ["check", path, "--chip", "tpu-v1", *tilewright.input_flags({"x": SAMPLES})]
    report = tilewright.json(*check)
    assert report["error"] == 0 and report["host_layers"] == []

    report = tilewright.json(*check, "--reference", source)
    errors = {row["name"]: row["error"] for row in report["layers"]}
    wanted = error(reference(path), reference(source))
    assert errors["head"] == report["error"] == pytest.approx(wanted, rel=0.02)
    assert 0 < errors["conv1"] < wanted and {"conv2", "fc"} < errors.keys()
    assert "first at layer 'conv1'" in tilewright.refuses(
        *check, "--reference", source, "--tolerance", 1e-4
    )
    assert "has 2 outputs" in tilewright.refuses(*check, "--reference", with_two_outputs(source))


def with_two_outputs(path):
    model = onnx.load(path)
    model.graph.output.append(onnx.ValueInfoProto(name="a"))
    onnx.save(model, path)
    return path


def quantised_kinds(tilewright, g, output, tmp_path):
    onnx.save(g.model(output), tmp_path / "m.onnx")
    inputs = tilewright.input_flags(g.inputs)
    report = tilewright.json("quantize", tmp_path / "m.onnx", *inputs, "--out", tmp_path / "q.onnx")
    return [row["op"] for row in report["quantized"]]


@pytest.mark.parametrize("group", [1, 2])
def test_a_u_net_is_8_bit_throughout(tilewright, tmp_path, group):
    g = Graph()

    def conv(x, channels):
        return g.op("Conv", x, g.normal(8, channels, 3, 3) / 6, g.normal(8), pads=[1] * 4)

    top = g.op("Relu", conv(g.input(2, 3, 12, 12), 3))
    low = g.op("MaxPool", top, kernel_shape=[2, 2], strides=[2, 2])
    low = g.op("Relu", g.op("Add", conv(low, 8), low))
    up = g.op("ConvTranspose", low, g.normal(8, 8 // group, 2, 2) / 4, strides=[2, 2], group=group)
    joined = g.op("AveragePool", g.op("Concat", up, top, axis=1), kernel_shape=[2, 2])
    kinds = quantised_kinds(tilewright, g, conv(joined, 16), tmp_path)
    assert kinds == [node.op_type for node in g.nodes if node.op_type != "Relu"]

    path = tmp_path / "q.onnx"
    assert error(oracle(path, g.inputs)[0], oracle(tmp_path / "m.onnx", g.inputs)[0]) < 0.04
    assert_only_ties_differ(tilewright, path, g.inputs, tmp_path, "--chip", "tpu-v1")
    tilewright("compile", path, "--chip", "tpu-v1", "--emit", "tile", "--out", tmp_path)
    lines = (tmp_path / "program.tile").read_text().splitlines()
    assert all(" int8[" in line for line in lines if " temporary " in line and "node" in line)


def test_masks_and_normalised_sums_stay_wide(tilewright, tmp_path):
    g = Graph()
    x, mask = g.input(4, 16), g.given(np.full((4, 16), -1e4, np.float32))
    total = g.op("Add", g.op("MatMul", x, g.normal(16, 16)), x)
    y = g.op("MatMul", g.op("LayerNormalization", total, g.normal(16)), g.normal(16, 16))
    assert quantised_kinds(tilewright, g, g.op("Add", y, mask), tmp_path) == ["MatMul"] * 2

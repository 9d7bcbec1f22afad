"""Compiled functions have the errors that docs/vtpu.md states, and are right at the edges."""

import math

import numpy as np
import onnx
import pytest
from onnx_graphs import Graph, oracle

LARGEST = np.finfo(np.float32).max
SIZES = [0, 1e-36, 1.0000001e-36, 1e-3, 1, 87.2, 88.5, 89, 1e20, 1e38, LARGEST, np.inf, np.nan]
EDGES = np.float32([*SIZES, *np.negative(SIZES)])
# Each function, its error, and the size of result below which that error is absolute.
FUNCTIONS = {
    "Sqrt": (np.sqrt, 2e-7, 0),
    "Reciprocal": (np.reciprocal, 1.2e-5, 1e-32),
    "Exp": (np.exp, 8e-6, 1e-32),
    "Sigmoid": (lambda x: 1 / (1 + np.exp(-x)), 1.6e-5, 1e-32),
    "Tanh": (np.tanh, 1.2e-6, 0),
    "Erf": (np.vectorize(math.erf), 1.6e-6, 0),
    "Elu": (lambda x: np.where(x > 0, x, np.expm1(x)), 3e-6, 1),
}


@pytest.fixture(params=["auto", "executor"])
def run(request, tilewright, tmp_path):
    def on_chip(graph, outputs, *more):
        onnx.save(graph.model(outputs), tmp_path / "model.onnx")
        flags = ("--chip", "vtpu", "--set", f"arithmetic={request.param}", *more)
        got, report = tilewright.run(tmp_path / "model.onnx", graph.inputs, *flags)
        assert report["host_layers"] == []
        return got

    return on_chip


def assert_within(got, exact, error, floor, name):
    wanted = np.where(np.isinf(exact.astype(np.float32)), exact * np.inf, exact)
    np.testing.assert_allclose(got, wanted, error, error * floor, err_msg=name)


@np.errstate(all="ignore")
def test_each_function_is_within_its_error_everywhere(run):
    g = Graph()
    sizes = np.geomspace(1e-36, 3e38, 5000)
    dense = np.concatenate([g.rng.uniform(-reach, reach, 10000) for reach in (4, 10, 90)])
    x = np.float32([*EDGES, *sizes, *-sizes, *dense])
    given = g.given(x)
    results = run(g, [g.op(kind, given) for kind in FUNCTIONS])
    for got, (kind, (exact, error, floor)) in zip(results, FUNCTIONS.items(), strict=True):
        assert_within(got, exact(x.astype(float)), error, floor, kind)
        assert kind not in ("Sigmoid", "Tanh", "Erf") or np.nanmax(np.abs(got)) <= 1


def test_zeros_and_limits_are_exact(run):
    g = Graph()
    x = g.given(np.float32([0, -1e4, -np.inf, 1e4, np.inf]))
    tanh, erf, exp, sigmoid = run(g, [g.op(kind, x) for kind in ("Tanh", "Erf", "Exp", "Sigmoid")])
    assert list(tanh) == list(erf) == [0, -1, -1, 1, 1]
    assert list(exp) == [1, 0, 0, np.inf, np.inf]
    assert max(sigmoid[1:3]) < np.finfo(np.float32).tiny


def test_a_compiled_model_has_the_rtls_reciprocal_by_default(tilewright, tmp_path):
    g = Graph()
    onnx.save(g.model(g.op("Reciprocal", g.given(np.float32([1])))), tmp_path / "model.onnx")
    (got,), _ = tilewright.run(tmp_path / "model.onnx", g.inputs, "--chip", "vtpu")
    assert 1e-5 < 1 - got[0] < 1.2e-5


@np.errstate(all="ignore")
def test_division_by_values_and_by_constants(run):
    g = Graph()
    a, b = (side.copy() for side in np.meshgrid(EDGES, EDGES))
    top, constants = g.given(a), np.float32([0, 3, -3e38, np.inf])
    results = run(g, [g.op("Div", top, by) for by in (g.given(b), *constants)])
    for got, by in zip(results, (b, *constants), strict=True):
        exact = a.astype(float) / by
        told = ~np.isclose(np.abs(exact), LARGEST, 2e-5)  # the error decides whether it overflows
        assert_within(got[told], exact[told], 1.2e-5, 1e-32, str(by))


@pytest.mark.parametrize("fusion", ["max", "none"])
def test_a_nan_of_any_sign_or_payload_comes_through(run, fusion):
    g = Graph()
    rows = np.ones((4, 9), np.float32)
    rows.view(np.uint32)[:, 3] = [0x7FC00000, 0xFFC00000, 0x7FFFFFFF, 0x7F800001]
    x, outputs = g.given(rows), []
    for signed in x, g.op("Mul", x, g.given(-np.ones_like(rows))):
        outputs += [g.op(kind, signed) for kind in ("Relu", "Abs", *FUNCTIONS)]
        outputs += [g.op("Clip", signed, np.float32(0), np.float32(6))]
        outputs += [g.op(kind, signed, np.array([1])) for kind in ("ReduceMax", "ReduceMin")]
        outputs += [g.op("MatMul", signed, g.normal(9, 4))]
    for got in run(g, outputs, "--fusion", fusion):
        assert np.isnan(got[:, min(3, got.shape[1] - 1)]).all()


@pytest.mark.parametrize(
    "edges", [EDGES, np.int32([-(2**31), -(2**31) + 1, -1, 0, 1, 2**31 - 1])], ids=["f32", "int32"]
)
def test_comparisons_and_selection_are_exact(run, tmp_path, edges):
    g = Graph()
    a, b = (g.given(side.copy()) for side in np.meshgrid(edges, edges))
    kinds = ("Less", "LessOrEqual", "Equal", "Greater", "Min", "Max")
    outputs = [g.op(kind, a, b) for kind in kinds]
    outputs += [g.op("Where", outputs[0], a, b), g.op("Xor", outputs[1], outputs[2])]
    outputs += [g.op("Cast", a, to=onnx.TensorProto.BOOL), g.op("Not", outputs[0])]
    outputs += [g.op("Cast", outputs[0], to=onnx.TensorProto.FLOAT)]
    outputs += [g.op("Less", g.op("Neg", a), b), g.op("Equal", a, edges[3])]
    got = run(g, outputs)
    for ours, theirs in zip(got, oracle(tmp_path / "model.onnx", g.inputs), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)

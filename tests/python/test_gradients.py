"""`--grad` where a formula has a kink or overflows, against derivatives worked by hand."""

import numpy as np
import onnx
import pytest
from onnx_graphs import Graph

ONE = np.float32(1)
WIDE = np.array([[-200, -20, -1, 0, 1, 20, 200]], np.float32)
CHIP = ("--chip", "tpu-v3-core", "--numerics", "f32")


def softplus(x):
    return np.logaddexp(0, x.astype("f8"))


def sigmoid(x):
    return np.exp(-softplus(-x))


def log_softmax(x):
    return x - np.logaddexp.reduce(x.astype("f8"), axis=1, keepdims=True)


@pytest.fixture
def differentiate(tilewright, tmp_path):
    def call(g, y, name, *flags):
        onnx.save(g.model(y), tmp_path / "m.onnx")
        results, report = tilewright.run(tmp_path / "m.onnx", g.inputs, "--grad", name, *flags)
        assert report["host_layers"] == []
        return results

    return call


CURVES = {
    "softplus": (lambda g, x: g.op("Softplus", x), softplus, sigmoid),
    "log(1 + exp)": (lambda g, x: g.op("Log", g.op("Add", ONE, g.op("Exp", x))), softplus, sigmoid),
    "log(sigmoid)": (
        lambda g, x: g.op("Log", g.op("Sigmoid", x)),
        lambda x: -softplus(-x),
        lambda x: sigmoid(-x),
    ),
    "log(1 - sigmoid)": (
        lambda g, x: g.op("Log", g.op("Sub", ONE, g.op("Sigmoid", x))),
        lambda x: -softplus(x),
        lambda x: -sigmoid(x),
    ),
    "log(2 - sigmoid)": (
        lambda g, x: g.op("Log", g.op("Sub", 2 * ONE, g.op("Sigmoid", x))),
        lambda x: np.log(2 - sigmoid(x)),
        lambda x: -sigmoid(x) * sigmoid(-x) / (2 - sigmoid(x)),
    ),
    "log(softmax)": (
        lambda g, x: g.op("Log", g.op("Softmax", x)),
        log_softmax,
        lambda x: 1 - x.size * np.exp(log_softmax(x)),
    ),
}


@pytest.mark.parametrize("name", CURVES)
def test_a_curve_holds_at_zero_and_far_out(differentiate, name):
    build, value, slope = CURVES[name]
    g = Graph()
    x = g.given(WIDE)
    got = differentiate(g, build(g, x), x)
    np.testing.assert_allclose(got, [value(WIDE), slope(WIDE)], rtol=1e-6, atol=1e-6)


def test_the_steps_of_a_logarithm_keep_their_own_gradients(differentiate):
    g = Graph()
    x = g.normal(5)
    one, powers = g.operand(np.ones(5, "f4")), g.op("Exp", g.given(x))
    total = g.op("Add", powers, one)
    y = g.op("Log", total)
    for name in (one, powers, total):
        np.testing.assert_allclose(differentiate(g, y, name)[1], sigmoid(-x), rtol=1e-5)


@pytest.mark.parametrize("chip", [(), CHIP])
def test_normalising_a_row_of_zeros(differentiate, chip):
    g = Graph()
    x = g.given(np.array([[0, 0], [3, 4]], "f4"))
    length = g.op("Max", g.op("ReduceL2", x, [1]), ONE / 2)
    gradient = differentiate(g, g.op("Sin", g.op("Div", x, length)), x, *chip)[1]
    unit = np.array([0.6, 0.8])
    wanted = (np.cos(unit) - unit * (np.cos(unit) @ unit)) / 5
    np.testing.assert_allclose(gradient, [[2, 2], wanted], atol=1e-6)
    assert np.isfinite(differentiate(g, g.op("LpNormalization", x), x, *chip)[1]).all()


@pytest.mark.parametrize("axis", [0, 1])
def test_an_embeddings_gradient_stays_on_the_chip(differentiate, axis):
    g = Graph()
    table, indices = g.normal(300, 300), np.array([7, 299, 7, -1, 0, 7])
    name, weights = g.operand(table), g.normal(6, 300)
    rows = g.op("Gather", name, g.given(indices), axis=axis)
    y = g.op("Mul", rows, weights.swapaxes(0, axis))
    wanted = np.zeros_like(table)
    np.add.at(wanted, indices, weights)
    gradient = differentiate(g, y, name, *CHIP)[1]
    np.testing.assert_allclose(gradient.swapaxes(0, axis), wanted, atol=1e-6)


def test_the_gradient_of_many_lookups_is_summed_run_by_run(differentiate):
    g = Graph()
    table, indices = g.normal(300, 2), np.arange(8200) ** 2 % 300
    name, weights = g.operand(table), g.normal(8200, 2)
    y = g.op("Mul", g.op("Gather", name, g.given(indices)), weights)
    wanted = np.zeros_like(table)
    np.add.at(wanted, indices, weights)
    np.testing.assert_allclose(differentiate(g, y, name, *CHIP)[1], wanted, atol=1e-4)

"""Quantised operators. Sums are compared with NumPy's, as ONNX Runtime's int8 kernels can saturate;
against ONNX Runtime, both operands are unsigned, which it sums exactly."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx_graphs import MICROSOFT, Graph, assert_matches, oracle, saved


def scale(g, *shape):
    return g.rng.uniform(0.01, 0.03, shape).astype(np.float32)


def quantised(g, *shape, given=True):
    value = g.integers(np.uint8, *shape)
    return g.given(value) if given else value, scale(g), np.uint8(g.pick(100, 128, 140))


@pytest.mark.parametrize("left", [np.uint8, np.int8])
@pytest.mark.parametrize("right", [np.uint8, np.int8])
def test_integer_products_are_exact(tilewright, left, right):
    g = Graph()
    x, y = g.integers(left, 2, 5, 700), g.integers(right, 700, 6)
    rows, columns = g.integers(left, 2, 5, 1), g.integers(right, 6)
    output = g.op("MatMulInteger", g.given(x), y, rows, g.given(columns))
    (got,), _ = tilewright.run(saved(tilewright, g.model(output)), g.inputs)
    assert got.dtype == np.int32
    assert np.array_equal(got, (x.astype(int) - rows) @ (y.astype(int) - columns))


@pytest.mark.parametrize("group", [1, 2, 4])
def test_integer_convolution_is_exact(tilewright, group):
    g = Graph(group)
    x, _, zero = quantised(g, 2, 4, 7, 6)
    weights = g.integers(np.uint8, 8, 4 // group, 3, 2)
    attributes = {"group": group, "pads": [1, 0, 2, 1], "strides": [2, 1], "dilations": [1, 2]}
    outputs = [
        g.op("ConvInteger", x, weights, x_zero, np.uint8(77), **attributes)
        for x_zero in (zero, g.given(zero), None)
    ]
    assert_matches(tilewright, g, outputs)


def test_requantising_operators_are_within_a_step(tilewright):
    g = Graph()
    x, other, matrix = quantised(g, 1, 4, 6, 6), quantised(g, 1, 4, 6, 6), quantised(g, 5, 9)
    result, fused = (np.float32(0.1), np.uint8(120)), {"domain": MICROSOFT}
    kernel = g.integers(np.uint8, 3, 4, 3, 3), scale(g, 3), np.uint8([128] * 3)
    bias = np.int32([500, -4000, 0])
    weights = quantised(g, 3, 9, given=False)
    outputs = [
        g.op("QLinearConv", *x, *kernel, *result, bias, pads=[1] * 4),
        g.op("QGemm", *matrix, *weights, bias, *result, transB=1, alpha=0.5, **fused),
        g.op("QGemm", *matrix, *weights, transB=1, **fused),
        g.op("QLinearAveragePool", *x, *result, kernel_shape=[2, 2], **fused),
        g.op("QLinearConcat", *result, *x, *other, axis=1, **fused),
        g.op("QLinearSoftmax", *x, np.float32(1 / 256), np.uint8(0), axis=-1, opset=13, **fused),
    ]
    outputs += [g.op(f"QLinear{kind}", *x, *other, *result, **fused) for kind in ("Add", "Mul")]
    for kind in ("Sigmoid", "LeakyRelu", "GlobalAveragePool"):
        outputs.append(g.op(f"QLinear{kind}", *x, *result, **fused))
    assert_matches(tilewright, g, outputs, steps=1)


def test_products_that_give_floats(tilewright):
    g, fused = Graph(), {"domain": MICROSOFT}
    x, x_scale, x_zero = quantised(g, 2, 3, 8)
    w, w_scale, w_zero, bias = (
        g.integers(np.uint8, 8, 24),
        scale(g, 24) / 4,
        np.uint8([125] * 24),
        g.normal(24),
    )
    outputs = [
        g.op("DynamicQuantizeMatMul", g.input(2, 3, 8), w, w_scale, w_zero, bias, **fused),
        g.op("MatMulIntegerToFloat", x, w, x_scale, w_scale, x_zero, w_zero, bias, **fused),
        g.op(
            "QAttention",
            x,
            w,
            bias,
            x_scale,
            w_scale,
            np.int32([2, 3]),
            x_zero,
            w_zero,
            num_heads=2,
            **fused,
        ),
    ]
    for zeros in (None, g.integers(np.uint8, 5, 2)):
        operands = g.input(2, 48), g.integers(np.uint8, 5, 3, 8), scale(g, 5, 3), zeros
        outputs.append(g.op("MatMulNBits", *operands, K=48, N=5, bits=4, block_size=16, **fused))
    assert_matches(tilewright, g, outputs)


@pytest.mark.parametrize("kind, low", [(TensorProto.INT4, -8), (TensorProto.UINT4, 0)])
def test_four_bit_weights_and_zero_points(tilewright, kind, low):
    g = Graph()
    g.initializers.append(helper.make_tensor("w", kind, [3, 5], np.arange(low, low + 15)))
    g.initializers.append(helper.make_tensor("zero", kind, [], [3]))
    step = np.float32(0.25)
    weights = g.op("DequantizeLinear", "w", scale(g, 3, 3), axis=1, block_size=2)
    rounded = g.op(
        "DequantizeLinear", g.op("QuantizeLinear", g.input(50), step, "zero"), step, "zero"
    )
    assert_matches(tilewright, g, [weights, rounded])


@pytest.mark.parametrize("kind", [0, 1])
def test_bitsandbytes_weights(tilewright, kind):
    g = Graph()
    operands = g.input(3, 48), g.integers(np.uint8, 120), scale(g, 8)
    sizes = {"K": 48, "N": 5, "block_size": 32, "quant_type": kind}
    assert_matches(tilewright, g, [g.op("MatMulBnb4", *operands, domain=MICROSOFT, **sizes)])


def packed(g, kind, weights, scales, *zeros, **attributes):
    operands = g.input(2, 48), g.integers(np.uint8, *weights), scale(g, scales), *zeros
    return g.op(kind, *operands, domain=MICROSOFT, K=48, N=4, **attributes)


def dequantised(g, *parameters, **attributes):
    return g.op("DequantizeLinear", g.given(g.integers(np.int8, 4, 32)), *parameters, **attributes)


def convolved(g, input_scales, weight_scales):
    x, w, zero = g.given(g.integers(np.uint8, 1, 4, 2, 2)), np.ones((4, 4, 1, 1), "u1"), np.uint8(0)
    parameters = scale(g, input_scales), zero, w, scale(g, weight_scales), zero, scale(g), zero
    return g.op("QLinearConv", x, *parameters)


WRONG_BLOCKS = {
    "blocks of 5 do not divide the 32 elements of axis 1, so the scales must be f32[4,7]": (
        lambda g: dequantised(g, scale(g, 4, 6), axis=1, block_size=5)
    ),
    "the scales must be f32[4,2], not f32[4,3]": (
        lambda g: dequantised(g, scale(g, 4, 3), axis=1, block_size=16)
    ),
    "the zero points must be int8[4,2], not int8[1,2]": (
        lambda g: dequantised(g, scale(g, 4, 2), np.int8([[1, 2]]), axis=1, block_size=16)
    ),
    "axis 0 has 4 elements": lambda g: dequantised(g, scale(g, 32), axis=0),
    "which do not divide K, need 128 bytes of weights, not 96": (
        lambda g: packed(g, "MatMulNBits", (4, 24), 8, block_size=32)
    ),
    "need 12 scales, not 4": lambda g: packed(g, "MatMulNBits", (4, 3, 8), 4, block_size=16),
    "need 8 bytes of zero points, not 12": (
        lambda g: packed(g, "MatMulNBits", (4, 3, 8), 12, np.ones(12, "u1"), block_size=16)
    ),
    "need 6 scales, not 8": (
        lambda g: packed(g, "MatMulBnb4", (96,), 8, block_size=32, quant_type=1)
    ),
    "the input has 4 scales": lambda g: convolved(g, 4, 4),
    "the weights have 3 scales": lambda g: convolved(g, 1, 3),
}


@pytest.mark.parametrize("cause", WRONG_BLOCKS)
def test_wrong_blocks_and_scales_name_their_node(tilewright, cause):
    g = Graph()
    output = WRONG_BLOCKS[cause](g)
    g.nodes[-1].name = "culprit"
    refusal = tilewright.refuses("inspect", saved(tilewright, g.model(output)))
    assert cause in refusal and "'culprit'" in refusal


@pytest.mark.parametrize("kind", [TensorProto.FLOAT8E4M3FN, TensorProto.FLOAT8E5M2])
def test_eight_bit_floats(tilewright, kind):
    g = Graph()
    g.initializers.append(helper.make_tensor("zero", kind, [], [0]))
    x = g.given(g.normal(200) * np.float32(10) ** g.rng.integers(-4, 6, 200).astype(np.float32))
    step = np.float32(0.5)
    rounded = g.op("DequantizeLinear", g.op("QuantizeLinear", x, step, "zero"), step, "zero")
    path = saved(tilewright, g.model(rounded))
    assert np.array_equal(tilewright.run(path, g.inputs)[0], oracle(path, g.inputs))

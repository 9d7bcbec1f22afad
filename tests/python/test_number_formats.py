"""Narrow weights and activations: what they take in memory, and what they compute."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx_graphs import MICROSOFT, Graph, oracle, saved

CHIP = ("--chip", "tpu-v3-core")
K, N = 256, 128
E2M1, E4M3 = ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e4m3fn


def nearest(x, kind):
    limit = float(ml_dtypes.finfo(kind).max)
    return np.clip(x, -limit, limit).astype(kind).astype(np.float32)


def weight_bits(tilewright, path, *flags):
    """Of each weight, for a model whose only other read is one row of K."""
    return (tilewright.json("sim", path, *CHIP, *flags)["dram_read_bytes"] - 4 * K) * 8 / (K * N)


def scales(g, *shape):
    return g.rng.uniform(0.01, 0.02, shape).astype(np.float32)


def packed(g, kind, *operands, **attributes):
    return g.op(kind, g.input(1, K), *operands, domain=MICROSOFT, K=K, N=N, **attributes)


def blocked(g, kind, low, high, steps, **attributes):
    g.initializers.append(helper.make_tensor("w", kind, [K, N], g.rng.integers(low, high, K * N)))
    return g.op("MatMul", g.input(1, K), g.op("DequantizeLinear", "w", steps, **attributes))


def n_bits(g, bits, *zeros):
    operands = g.integers(np.uint8, N, K // 32, 4 * bits), scales(g, N * K // 32), *zeros
    return packed(g, "MatMulNBits", *operands, bits=bits, block_size=32)


def bnb4(g):
    operands = g.integers(np.uint8, K * N // 2), scales(g, K * N // 64)
    return packed(g, "MatMulBnb4", *operands, block_size=64, quant_type=1)


INT4, INT8 = (TensorProto.INT4, -8, 8), (TensorProto.INT8, -127, 128)
MODELS = {
    "n bits": (5, lambda g: n_bits(g, 4)),
    "zero points": (5.125, lambda g: n_bits(g, 4, g.integers(np.uint8, N * K // 64))),
    "eight bits": (9, lambda g: n_bits(g, 8)),
    "bitsandbytes": (4.5, bnb4),
    "blocks": (4.5, lambda g: blocked(g, *INT4, scales(g, K // 64, N), axis=0, block_size=64)),
    "channels": (8.125, lambda g: blocked(g, *INT8, scales(g, N), axis=1)),
}


@pytest.mark.parametrize("model", MODELS)
def test_a_models_own_weights_stay_packed_and_exact(tilewright, model):
    bits, build = MODELS[model]
    g = Graph()
    path = saved(tilewright, g.model(build(g)))
    assert weight_bits(tilewright, path) == pytest.approx(bits, rel=0.002)
    (got,), _ = tilewright.run(path, g.inputs, *CHIP, "--set", "matrix.input=f32")
    np.testing.assert_allclose(got, oracle(path, g.inputs)[0], atol=1e-4)


def test_nvfp4_as_onnx_spells_it(tilewright):
    g = Graph()
    codes, steps = nearest(g.normal(K, N) * 3, E2M1), nearest(scales(g, K // 16, N) * 1e3, E4M3)
    for name, kind, values in (("w", "FLOAT4E2M1", codes), ("steps", "FLOAT8E4M3FN", steps)):
        g.initializers.append(
            helper.make_tensor(name, getattr(TensorProto, kind), values.shape, values.ravel())
        )
    real_steps = g.op("DequantizeLinear", "steps", np.float32(2**-10))
    w = g.op("DequantizeLinear", "w", real_steps, axis=0, block_size=16)
    path = saved(tilewright, g.model(g.op("MatMul", g.input(1, K), w), opset=23))
    assert weight_bits(tilewright, path) == pytest.approx(4.5, rel=0.002)
    (got,), _ = tilewright.run(path, g.inputs, *CHIP, "--set", "matrix.input=f32")
    wanted = next(iter(g.inputs.values())) @ (codes * steps.repeat(16, 0) / 2**10)
    np.testing.assert_allclose(got, wanted, atol=1e-5)


@pytest.mark.parametrize("dtype, rate", [("fp8", 2), ("mxfp4", 4), ("tf32", 0.5)])
def test_arrays_use_their_rate_for_the_type(tilewright, dtype, rate):
    chip = ("--chip", "edge-npu", "--set", f"rates.{dtype}={rate}")
    half, own = (
        tilewright.json("sim", "gemm:2048x2048x2048", *chip, "--dtype", each)["cycles"]
        for each in ("f16", dtype)
    )
    assert half / own == pytest.approx(rate, rel=0.05)

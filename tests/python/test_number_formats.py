"""Narrow weights and activations: what they take in memory, and what they compute."""

import ml_dtypes
import numpy as np
import pytest
from commands import write_inputs
from onnx import TensorProto, helper
from onnx_graphs import MICROSOFT, Graph, oracle, saved

CHIP = ("--chip", "tpu-v3-core")
K, N = 256, 128
E2M1, E4M3 = ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e4m3fn


def nearest(x, kind):
    limit = float(ml_dtypes.finfo(kind).max)
    return np.clip(x, -limit, limit).astype(kind).astype(np.float32)


def microscaled(kind):
    """OCP's rule: the scale is the block's leading bit over that of the element's largest."""

    def rounded(w, top):
        scale = 2 ** (np.floor(np.log2(top)) - np.floor(np.log2(float(ml_dtypes.finfo(kind).max))))
        return nearest(w / scale, kind) * scale

    return rounded


def nvfp4(w, top):
    scale = nearest(top / 6 * 256, E4M3) / 256
    return nearest(w / scale, E2M1) * scale


def integers(largest, scale_type):
    def rounded(w, top):
        scale = (top / np.float32(largest)).astype(scale_type).astype(np.float32)
        return np.clip(np.rint(w / scale), -largest, largest) * scale

    return rounded


def with_zero_points(w, _):
    low, high = w.min(1, keepdims=True), w.max(1, keepdims=True)
    scale = ((high - low) / 15).astype(np.float16).astype(np.float32)
    zero = np.rint(-low / scale)
    return (np.clip(np.rint(w / scale) + zero, 0, 15) - zero) * scale


# The block, the bits of an element with its share of the scale, and the rounding.
FORMATS = {
    "int8": (K, 8, integers(127, np.float32)),
    "int4": (128, 4 + 16 / 128, integers(7, np.float16)),
    "int4g32z": (32, 4 + 20 / 32, with_zero_points),
    "mxfp4": (32, 4 + 8 / 32, microscaled(E2M1)),
    "mxfp8": (32, 8 + 8 / 32, microscaled(E4M3)),
    "nvfp4": (16, 4 + 8 / 16, nvfp4),
    "e5m2": (1, 8, lambda w, _: nearest(w, ml_dtypes.float8_e5m2)),
}


def weight_bits(tilewright, path, *flags):
    """Of each weight, for a model whose only other read is one row of K."""
    return (tilewright.json("sim", path, *CHIP, *flags)["dram_read_bytes"] - 4 * K) * 8 / (K * N)


@pytest.mark.parametrize("name", FORMATS)
def test_weights_are_rounded_along_their_sums_and_scales_take_bytes(tilewright, name):
    block, bits, rounded = FORMATS[name]
    g = Graph()
    w = g.normal(K, N)
    blocks = w.reshape(-1, block, N)
    wanted = rounded(blocks, np.abs(blocks).max(1, keepdims=True)).reshape(K, N)
    path = saved(tilewright, g.model(g.op("Gemm", g.input(1, K), w.T.copy(), transB=1)))
    assert weight_bits(tilewright, path, "--weights", name) == pytest.approx(bits, rel=0.002)

    wide = ("--set", "matrix.input=f32", "--weights", name)
    (got,), _ = tilewright.run(path, g.inputs, *CHIP, *wide)
    np.testing.assert_allclose(got, next(iter(g.inputs.values())) @ wanted, atol=1e-4)
    tilewright("check", path, *CHIP, "--weights", name)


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


@pytest.mark.parametrize("kind, element, bits", [("4E2M1", E2M1, 4.25), ("8E4M3FN", E4M3, 8.25)])
def test_mx_formats_as_onnx_spells_them(tilewright, kind, element, bits):
    g = Graph()
    codes, powers = nearest(g.normal(K, N) * 2, element), g.rng.integers(-9, -4, (K // 32, N))
    exponents = np.uint8(powers + 127).tobytes()
    g.initializers += [
        helper.make_tensor("w", getattr(TensorProto, "FLOAT" + kind), (K, N), codes.ravel()),
        helper.make_tensor("steps", TensorProto.FLOAT8E8M0, powers.shape, exponents, raw=True),
    ]
    w = g.op("DequantizeLinear", "w", "steps", axis=0, block_size=32, output_dtype=1)
    path = saved(tilewright, g.model(g.op("MatMul", g.input(1, K), w), opset=24))
    assert weight_bits(tilewright, path) == pytest.approx(bits, rel=0.002)
    wanted = next(iter(g.inputs.values())) @ (codes * 2.0 ** powers.repeat(32, 0))
    for flags in (), (*CHIP, "--set", "matrix.input=f32"):
        np.testing.assert_allclose(tilewright.run(path, g.inputs, *flags)[0][0], wanted, atol=1e-5)
    tilewright("check", path, *CHIP)


def test_patterns_choose_layers(tilewright):
    g = Graph()
    g.op("MatMul", g.op("MatMul", g.input(1, K), g.normal(K, N)), g.normal(N, K))
    g.nodes[0].name, g.nodes[1].name = "attention.out", "mlp.up"
    path = saved(tilewright, g.model(g.nodes[1].output[0]))
    assert weight_bits(tilewright, path, "--weights", "mlp*=bfp4") == 32 + 4.5
    assert weight_bits(tilewright, path, "--weights", "mlp*=bfp4", "--weights", "bf16") == 16 + 4.5
    for value, cause in (("mlp=int8", "such as 'mlp.up'"), ("mlp*=int32", "not 'int32'")):
        assert cause in tilewright.refuses("sim", path, *CHIP, "--weights", value, status=2)


def test_patterns_choose_a_language_models_layers(tilewright, tmp_path):
    write_inputs(tmp_path)
    model = (tmp_path / "config.json", *CHIP, "--prompt", 8)
    wide, narrow = (
        tilewright.json("sim", *model, "--generate", 2, "--weights", "bf16", *flags)
        for flags in ((), ("--weights", "*mlp*=bfp4"))
    )
    assert wide["weight_bytes"] - narrow["weight_bytes"] == 2 * 3 * 64 * 128 * (2 - 9 / 16)
    assert narrow["dram_read_bytes"] < 0.7 * wide["dram_read_bytes"]
    assert "matches no layer" in tilewright.refuses(
        "sim", *model, "--weights", "ffn*=int4", status=2
    )


def test_int8_needs_no_calibration(tilewright):
    g = Graph()
    x = g.op("Relu", g.op("Conv", g.input(1, 32, 16, 16), g.normal(64, 32, 3, 3) / 17))
    path = saved(tilewright, g.model(g.op("Conv", x, g.normal(32, 64, 3, 3) / 24)))
    for chip in ("edge-npu", "tpu-v1"):
        flags = ("--chip", chip, "--dtype", "int8")
        (got,), _ = tilewright.run(path, g.inputs, *flags)
        (wanted,) = oracle(path, g.inputs)
        assert 1e-3 < np.abs(got - wanted).max() / np.abs(wanted).max() < 0.03
        assert len(np.unique(got)) <= 255
        tilewright("check", path, *flags)


@pytest.mark.parametrize("dtype, rate", [("int8", 2), ("fp8", 2), ("mxfp4", 4), ("tf32", 0.5)])
def test_arrays_use_their_rate_for_the_type(tilewright, dtype, rate):
    chip = ("--chip", "edge-npu", "--set", f"rates.{dtype}={rate}")
    half, own = (
        tilewright.json("sim", "gemm:2048x2048x2048", *chip, "--dtype", each)["cycles"]
        for each in ("f16", dtype)
    )
    assert half / own == pytest.approx(rate, rel=0.05)


@pytest.mark.parametrize(
    "flags",
    [
        "--chip tpu-v3-core --weights *mlp*=int4",
        "--chip edge-npu --dtype int8",
        "--chip edge-npu --dtype mxfp8 --weights nvfp4",
        "--chip wormhole-n150 --weights bfp8 --weights *mlp*=bfp4",
    ],
)
def test_a_narrow_language_model_passes_its_check(tilewright, tmp_path, flags):
    write_inputs(tmp_path)
    tilewright("check", tmp_path / "config.json", "--prompt", 8, *flags.split())

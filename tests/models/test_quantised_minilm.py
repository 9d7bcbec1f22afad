"""Every narrower variant of Xenova/all-MiniLM-L6-v2, as it is published."""

import numpy as np
import pytest
from onnx_graphs import oracle

CHIP = ("--chip", "tpu-v3-core")
PARAMETERS_OF_PRODUCTS = 6 * 12 * 384 * 384

# The error allowed as a share of the range, and the bytes of a product's weight with its scale.
# Activations that are rounded to 8 or 16 bits as the model runs fall either way near a tie.
VARIANTS = {
    "fp16": (5e-3, 2),
    "int8": (8e-2, 1),
    "uint8": (8e-2, 1),
    "quantized": (8e-2, 1),
    "q4": (2e-4, 0.5 + 4 / 32),
    "q4f16": (5e-3, 0.5 + 2 / 32),
    "bnb4": (2e-4, 0.5 + 4 / 64),
}

TOKENS = np.array([[101, 1996, 4248, 2829, 4419, 14523, 2058, 1996, 13971, 3899, 102, 0]])
INPUTS = {
    "input_ids": TOKENS,
    "attention_mask": (TOKENS > 0).astype(np.int64),
    "token_type_ids": np.zeros_like(TOKENS),
}


def fetched(name):
    from huggingface_hub import hf_hub_download

    try:
        return hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{name}.onnx")
    except OSError as failure:
        pytest.skip(f"{name}.onnx cannot be downloaded: {failure}")


def assert_works(tilewright, path, variant):
    tolerance, weight_bytes = VARIANTS[variant]
    flags = (*CHIP, *tilewright.input_flags(INPUTS))

    report = tilewright.json("sim", path, *flags)
    assert report["host_layers"] == []
    assert 1 <= report["dram_read_bytes"] / (PARAMETERS_OF_PRODUCTS * weight_bytes) <= 1.1

    (wanted,) = oracle(path, INPUTS)
    for where in ((), (*CHIP, "--numerics", "f32")):
        (got,), _ = tilewright.run(path, INPUTS, *where, timeout=600)
        error = np.abs(got - wanted).max() / np.abs(wanted).max()
        print(f"{variant}: error {error:.1e} of the largest output")
        assert error <= tolerance
    assert tilewright.json("check", path, *flags, timeout=600)["verdict"] == "passed"


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_simulates_checks_and_equals_onnx_runtime(tilewright, variant):
    assert_works(tilewright, fetched(f"model_{variant}"), variant)


def four_bit_copy(variant, path):
    """The published model, through the quantisers that made the published four-bit ones."""
    import onnx
    from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    model = onnx.load(fetched("model"))
    if variant == "q4":
        quantiser = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True)
    else:
        quantiser = MatMulBnb4Quantizer(model, MatMulBnb4Quantizer.NF4, block_size=64)
    quantiser.process()
    quantiser.model.save_model_to_file(str(path))
    return path


@pytest.mark.parametrize("variant", ["q4", "bnb4"])
def test_a_four_bit_copy_does_too(tilewright, tmp_path, variant):
    assert_works(tilewright, four_bit_copy(variant, tmp_path / "model.onnx"), variant)

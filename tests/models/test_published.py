"""Published networks, whole, on a TPUv3 core."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_graphs import oracle
from published import RECIPES, model_path
from rounding import assert_only_ties_differ

CHIP = ("--chip", "tpu-v3-core")
LIGHT = sorted((Path(onnx.__file__).parent / "backend/test/data/light").glob("light_*.onnx"))


def inputs_for(name):
    rng = np.random.default_rng(0)
    if name in ("resnet50", "vit"):
        return {"pixel_values": rng.standard_normal((1, 3, 224, 224), np.float32)}
    shape = (2, 48) if name == "minilm" else (1, 32)
    mask = np.ones(shape, np.int64)
    mask[-1, -5:] = 0
    inputs = {"input_ids": rng.integers(0, 30000, shape), "attention_mask": mask}
    return inputs | ({"token_type_ids": rng.integers(0, 2, shape)} if name == "minilm" else {})


def fetched(name):
    try:
        return model_path(name)
    except OSError as failure:
        pytest.skip(f"{name} cannot be downloaded: {failure}")


def assert_equal_on_chip(tilewright, path, inputs):
    got, report = tilewright.run(path, inputs, *CHIP, "--numerics", "f32", timeout=600)
    assert report["host_layers"] == []
    for ours, theirs in zip(got, oracle(path, inputs), strict=True):
        assert ours.shape == theirs.shape
        error = np.abs(ours - theirs).max() / np.abs(theirs).max()
        print(f"{path}: error {error:.1e} of the largest output")
        assert error <= 2e-4


@pytest.mark.parametrize("name", RECIPES)
def test_a_published_model_equals_onnx_runtime(tilewright, name):
    assert_equal_on_chip(tilewright, fetched(name), inputs_for(name))


def test_minilm_after_onnx_runtimes_fusions(tilewright, tmp_path):
    from onnxruntime.transformers.optimizer import optimize_model

    fused = optimize_model(
        str(fetched("minilm")), "bert", num_heads=12, hidden_size=384, opt_level=0
    )
    assert fused.get_fused_operator_statistics()["SkipLayerNormalization"] > 0
    fused.save_model_to_file(str(tmp_path / "fused.onnx"))
    assert_equal_on_chip(tilewright, tmp_path / "fused.onnx", inputs_for("minilm"))


@pytest.mark.parametrize("name", ["resnet50", "minilm"])
def test_in_int8_only_ties_differ_from_onnx_runtime(tilewright, tmp_path, name):
    inputs, path = inputs_for(name), tmp_path / "int8.onnx"
    tilewright("quantize", fetched(name), *tilewright.input_flags(inputs), "--out", path)
    assert_only_ties_differ(tilewright, path, inputs, tmp_path)


def test_there_are_nine_light_networks():
    assert len(LIGHT) == 9


@pytest.mark.parametrize("path", LIGHT, ids=lambda path: path.stem)
def test_a_light_network_simulates(tilewright, path):
    report = tilewright.json("sim", path, *CHIP)
    assert report["host_layers"] == []
    assert report["cycles"] >= report["bound_cycles"] > 0

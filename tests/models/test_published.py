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
    others = {
        "detr": {"pixel_values": rng.standard_normal((1, 3, 160, 192), np.float32)},
        "wav2vec2": {"input_values": rng.standard_normal((1, 16000), np.float32)},
        "whisper": {
            "input_features": rng.standard_normal((1, 80, 3000), np.float32) / 2,
            "decoder_input_ids": rng.integers(0, 50000, (1, 8)),
        },
        "ssdlite": {"images": rng.random((1, 3, 320, 320), np.float32)},
        "piper": {
            "input": rng.integers(3, 60, (1, 15)),
            "input_lengths": np.array([15]),
            "scales": np.float32([0, 1, 0]),
        },
        "kokoro": {
            "input_ids": np.array([[0, 50, 83, 54, 156, 57, 135, 0]]),
            "style": rng.standard_normal((1, 256), np.float32) * 0.15,
            "speed": np.float32([1]),
        },
    }
    if name in others:
        return others[name]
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


def assert_equal_on_chip(tilewright, path, inputs, *flags, wanted=None):
    got, report = tilewright.run(path, inputs, *CHIP, "--numerics", "f32", *flags, timeout=600)
    assert report["host_layers"] == []
    for ours, theirs in zip(got, wanted or oracle(path, inputs), strict=True):
        assert ours.shape == theirs.shape
        error = np.abs(ours - theirs).max() / np.abs(theirs).max()
        print(f"{path}: error {error:.1e} of the largest output")
        assert error <= 2e-4


@pytest.mark.parametrize("name", [name for name in RECIPES if name not in ("ssdlite", "kokoro")])
def test_a_published_model_equals_onnx_runtime(tilewright, name):
    assert_equal_on_chip(tilewright, fetched(name), inputs_for(name))


def test_ssdlite_finds_onnx_runtimes_boxes(tilewright):
    """Boxes whose scores tie to rounding may change places, also across the end of the list."""
    path, inputs = fetched("ssdlite"), inputs_for("ssdlite")
    (boxes, scores, labels), _ = tilewright.run(path, inputs, *CHIP, "--numerics", "f32")
    their_boxes, their_scores, their_labels = oracle(path, inputs)
    np.testing.assert_allclose(scores, their_scores, rtol=2e-4)
    is_twin = (labels[:, None] == their_labels) & (
        np.abs(boxes[:, None] - their_boxes).max(2) < 0.05
    )
    is_twin &= np.isclose(scores[:, None], their_scores, rtol=2e-4, atol=0)
    assert is_twin.any(1)[scores > scores[-1] * (1 + 2e-4)].all() and is_twin.any(1).sum() > 290


def test_kokoro_equals_onnx_runtime_on_both_sides_of_its_phases(tilewright):
    """Unvoiced frames have bins of pure rounding error, and the model takes their phases."""
    path, inputs = fetched("kokoro"), inputs_for("kokoro")
    model = onnx.load(path)
    makers = {
        node.name.removeprefix("/decoder/decoder/generator/"): node for node in model.graph.node
    }
    pitch, features = makers["f0_upsamp/Resize"].output[0], makers["ups.0/ConvTranspose"].output[0]
    spectrum = makers["noise_convs.0/Conv"].input[0]
    model.graph.output.extend(
        onnx.ValueInfoProto(name=name) for name in (pitch, features, spectrum)
    )
    waveform, *values = oracle(model.SerializeToString(), inputs)
    flags = ("--output", pitch, "--output", features)
    assert_equal_on_chip(tilewright, path, inputs, *flags, wanted=values[:2])
    later = {features: values[1], spectrum: values[2], "style": inputs["style"]}
    flags = [word for name in later for word in ("--from", name)]
    assert_equal_on_chip(tilewright, path, later, *flags, wanted=[waveform])
    assert tilewright.run(path, inputs)[0][0].shape == waveform.shape


@pytest.mark.parametrize("name", ["piper", "kokoro", "ssdlite", "detr", "wav2vec2", "whisper"])
def test_a_model_simulates_and_passes_check_given_only_its_inputs(tilewright, name):
    inputs = inputs_for(name)
    if name == "piper":
        inputs["scales"] = np.float32([0.667, 1, 0.8])  # its own, with noise
    flags = (fetched(name), *CHIP, *tilewright.input_flags(inputs))
    report = tilewright.json("sim", *flags, timeout=600)
    assert report["cycles"] >= report["bound_cycles"] > 0
    assert {size["source"] for size in report.get("sizes", [])} <= {"inputs"}
    report = tilewright.json("check", *flags, timeout=600)
    print(f"{name}: layer error {report['layer_error']:.1e}, drift {report['error']:.1e}")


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

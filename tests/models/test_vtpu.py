"""Real work as vTPU words: a trained classifier, and one block of a published encoder."""

import gzip
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_graphs import oracle
from published import model_path

CLASSIFIER = Path(__file__).parents[2] / "examples/fashion_mnist/cnn.onnx"
DATASET = Path("/usr/share/datasets/fashion-mnist")
CHIP = ("--chip", "vtpu")
BATCH = 250

# "The quick brown fox jumps over the lazy dog.", padded.
SENTENCE = [101, 1996, 4248, 2829, 4419, 14523, 2058, 1996, 13971, 3899, 1012, 102] + [0] * 4


def read_idx(name, header_bytes):
    return np.frombuffer(gzip.decompress((DATASET / name).read_bytes()), "u1", offset=header_bytes)


def test_fashion_mnist_keeps_its_accuracy(tilewright):
    if not DATASET.exists():
        pytest.skip("Debian's dataset-fashion-mnist is not installed")
    images = read_idx("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28).astype(np.float32)
    labels = read_idx("t10k-labels-idx1-ubyte.gz", 8)
    logits = []
    for batch in np.split(images, len(images) // BATCH):
        (got,), report = tilewright.run(
            CLASSIFIER, {"images": batch}, *CHIP, "--set=dram.size=64 MiB"
        )
        assert report["host_layers"] == []
        logits.append(got)
    ours = np.mean(np.concatenate(logits).argmax(1) == labels)
    theirs = np.mean(oracle(CLASSIFIER, {"images": images})[0].argmax(1) == labels)
    print(f"of {len(labels)} images: {ours:.2%} right on the vTPU, {theirs:.2%} in ONNX Runtime")
    assert theirs > 0.85 and abs(ours - theirs) <= 0.01


def cut(model, inputs, outputs, path):
    """The part of a model between the named values."""
    model = onnx.shape_inference.infer_shapes(model)
    onnx.save(onnx.utils.Extractor(model).extract_model(inputs, outputs), path)
    return path


def test_a_minilm_block_agrees_with_the_host(tilewright, tmp_path):
    try:
        model = onnx.load(model_path("minilm"))
    except OSError as failure:
        pytest.skip(f"minilm cannot be downloaded: {failure}")
    before, mask = "/embeddings/LayerNorm/Add_1_output_0", "/Mul_output_0"
    after = "/encoder/layer.0/output/LayerNorm/Add_1_output_0"
    tokens = np.array([SENTENCE])
    text = {"input_ids": tokens, "attention_mask": np.sign(tokens), "token_type_ids": 0 * tokens}
    front = cut(model, list(text), [before, mask], tmp_path / "front.onnx")
    inputs = dict(zip([before, mask], oracle(front, text), strict=True))
    block = cut(model, list(inputs), [after], tmp_path / "block.onnx")

    (ours,), report = tilewright.run(block, inputs, *CHIP)
    assert report["host_layers"] == []
    for theirs in (tilewright.run(block, inputs)[0][0], oracle(block, inputs)[0]):
        lengths = np.linalg.norm(ours, axis=-1) * np.linalg.norm(theirs, axis=-1)
        cosine = ((ours * theirs).sum(-1) / lengths).min()
        print(f"the least cosine of any token: {cosine:.6f}")
        assert cosine >= 0.999

"""Writes Fashion-MNIST as .npy files, and a small untrained CNN, to a folder.

The images (Zalando Research, MIT licence) come from Debian's dataset-fashion-mnist.
"""

import argparse
import gzip
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

DATASET = Path("/usr/share/datasets/fashion-mnist")


def read_idx(name: str, header_bytes: int) -> np.ndarray:
    return np.frombuffer(gzip.decompress((DATASET / name).read_bytes()), "u1", offset=header_bytes)


def untrained_model() -> onnx.ModelProto:
    random = np.random.default_rng(0)
    weights = {"scale": np.array(1 / 255)}
    for layer, shape in {"conv1": (16, 1, 3, 3), "conv2": (32, 16, 3, 3), "fc": (10, 1568)}.items():
        bound = np.prod(shape[1:]) ** -0.5
        weights[f"{layer}.weight"] = random.uniform(-bound, bound, shape)
        weights[f"{layer}.bias"] = random.uniform(-bound, bound, shape[0])

    def node(op: str, name: str, *inputs: str, **attributes: Any) -> onnx.NodeProto:
        return helper.make_node(op, inputs, [name], name, **attributes)

    nodes = [node("Mul", "scaled", "images", "scale")]
    for k, source in ((1, "scaled"), (2, "pool1")):
        conv = f"conv{k}"
        nodes += [
            node("Conv", conv, source, f"{conv}.weight", f"{conv}.bias", pads=[1] * 4),
            node("Relu", f"relu{k}", conv),
            node("MaxPool", f"pool{k}", f"relu{k}", kernel_shape=[2, 2], strides=[2, 2]),
        ]
    nodes += [
        node("Flatten", "flatten", "pool2"),
        node("Gemm", "logits", "flatten", "fc.weight", "fc.bias", transB=1),
    ]
    graph = helper.make_graph(
        nodes,
        "fashion_mnist",
        [helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, ["batch", 1, 28, 28])],
        [helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, ["batch", 10])],
        [numpy_helper.from_array(value.astype("f4"), name) for name, value in weights.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    # `train` casts its examples, so the large file stays in bytes; `run` takes the model's type.
    for part, source, dtype in (("train", "train", "u1"), ("test", "t10k", "f4")):
        images = read_idx(f"{source}-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28)
        np.save(folder / f"{part}_images.npy", images.astype(dtype))
        np.save(folder / f"{part}_labels.npy", read_idx(f"{source}-labels-idx1-ubyte.gz", 8))
    onnx.save(untrained_model(), folder / "untrained.onnx")


if __name__ == "__main__":
    main()

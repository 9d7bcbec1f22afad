"""The host and the mapper give the same bytes on any number of threads."""

import numpy as np
import onnx
import pytest
from onnx_graphs import Graph


def network():
    """Each layer is large enough to be shared, and takes another path through the kernels."""
    g = Graph()
    x = g.input(4, 3, 24, 24)
    for shape, group in [((16, 3, 3, 3), 1), ((32, 16, 3, 3), 1), ((32, 1, 3, 3), 32)]:
        weights = g.normal(*shape) / 8
        x = g.op("Relu", g.op("Conv", x, weights, g.normal(shape[0]), pads=[1] * 4, group=group))
    x = g.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    x = g.op("Transpose", g.op("Reshape", x, [4, 32, 144]), perm=[0, 2, 1])
    x = g.op("LayerNormalization", x, g.normal(32) / 2)
    scores = g.op("Softmax", g.op("MatMul", x, g.op("Transpose", x, perm=[0, 2, 1])))
    x = g.op("Flatten", g.op("Gelu", g.op("MatMul", scores, x)))
    return g, g.op("MatMul", g.op("Dropout", x), g.normal(144 * 32, 40) / 64)


@pytest.mark.parametrize("command", ["run", "train", "quantize"])
def test_the_same_bytes(tilewright, tmp_path, command):
    g, y = network()
    onnx.save(g.model(y), tmp_path / "m.onnx")
    np.save(tmp_path / "labels.npy", np.arange(4))
    flags = {
        "run": ["--grad", *g.inputs],
        "train": ["--labels", tmp_path / "labels.npy", "--epochs", 2, "--clip-norm", 1],
        "quantize": ["--percentile", 99],
    }[command] + tilewright.input_flags(g.inputs)

    def written(threads):
        folder = tmp_path / str(threads)
        out = folder if command == "run" else folder / "out.onnx"
        tilewright(command, tmp_path / "m.onnx", *flags, "--out", out, "--threads", threads)
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    alone = written(1)
    assert alone and written(2) == alone and written(7) == alone


def test_a_mesh_is_scheduled_alike(tilewright):
    def report(threads):
        return tilewright(
            "sim", "resnet18", "--chip", "wormhole-n150", "--json", "--threads", threads
        )

    assert report(1) == report(3)

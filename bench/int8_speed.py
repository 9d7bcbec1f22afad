"""`run` beside ONNX Runtime, for the QDQ ResNet-50 that its quantiser makes."""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization
from support import runtime_peer
from support.commands import median_times, report
from support.networks import save_resnet50

LIMIT, REPEATS = 1.0, 15


class Samples:
    def __init__(self, feed: dict[str, np.ndarray]) -> None:
        self.remaining = iter([feed])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.remaining, None)


def prepared(folder: Path) -> Path:
    """At an opset with scales by channel, and with batch normalisation folded in."""
    model = onnx.version_converter.convert_version(onnx.load(save_resnet50(folder)), 13)
    for node in model.graph.node:
        node.op_type = "Add" if node.op_type == "Sum" else node.op_type  # the quantiser lacks Sum
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath, options.log_severity_level = str(folder / "folded.onnx"), 3
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    return folder / "folded.onnx"


def main() -> int:
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source, model, image = prepared(folder), folder / "int8.onnx", folder / "image.npy"
        (port,) = runtime_peer.open_session(source, 1).get_inputs()
        feed = {port.name: np.random.default_rng(0).standard_normal(port.shape, np.float32)}
        np.save(image, feed[port.name])
        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(
            source, model, Samples(feed), per_channel=True, activation_type=unsigned
        )
        session = runtime_peer.open_session(model, 1)
        theirs = median_times(lambda: session.run(None, feed), REPEATS).wall
        flags = ["--input", image, "--out", folder, "--threads", 1, "--repeat", REPEATS]
        ours = float(report("run", model, *flags)["run_seconds"])
    print(
        f"QDQ ResNet-50, 1 thread: {ours * 1e3:.1f} ms against {theirs * 1e3:.1f} ms,"
        f" {ours / theirs:.2f}x ONNX Runtime's time (limit {LIMIT}x)"
    )
    return int(ours > LIMIT * theirs)


if __name__ == "__main__":
    sys.exit(main())

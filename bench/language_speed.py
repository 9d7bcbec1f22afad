"""Simulating Llama 70B on 8 chips, beside one ResNet-50 inference in ONNX Runtime on one thread."""

import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from support.commands import PROGRAM, command_times, median_times, peak_bytes, save_resnet50

CONFIG = Path(__file__).parents[1] / "examples/language/llama-70b.json"


def main() -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    with tempfile.TemporaryDirectory() as folder:
        session = onnxruntime.InferenceSession(save_resnet50(Path(folder)), options)
    inputs = {session.get_inputs()[0].name: np.ones((1, 3, 224, 224), np.float32)}
    theirs = median_times(lambda: session.run(None, inputs), 9).wall
    command = [PROGRAM, "sim", CONFIG, "--chip", "tpu-v4", "--chips", 8, "--threads", 1]
    command += ["--prompt", 2048, "--generate", 1024]
    ours = command_times(*command).wall
    print(f"Llama 70B: {ours * 1e3:.0f} ms, {ours / theirs:.2f}x one inference (limit 10x)")
    print(f"memory: {peak_bytes(*command) / 1e6:.1f} MB (limit 200 MB)")


if __name__ == "__main__":
    main()

"""Simulating language models, beside one ResNet-50 inference in ONNX Runtime on one thread."""

import tempfile
from pathlib import Path

from sim_speed import inference_times
from support.commands import PROGRAM, ROOT, command_times, peak_bytes
from support.networks import save_resnet50

ONE_BATCH = ("--prompt", 2048, "--generate", 1024)
SERVED = ("--prompt", 1000, "--generate", 200, "--rate", 3, "--request-count", 10000)
JOBS = (
    ("Llama 70B on 8 chips", "llama-70b", ("--chips", 8, *ONE_BATCH), "1x"),
    ("Llama 70B on 64 chips", "llama-70b", ("--chips", 64, *ONE_BATCH), "as on 8"),
    ("DeepSeek-V3 on 256 chips", "deepseek-v3", ("--chips", 256, *ONE_BATCH), "10x"),
    ("10,000 requests to Llama 70B", "llama-70b", ("--chips", 8, *SERVED), "2 s"),
)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        theirs = inference_times(save_resnet50(Path(folder))).wall
    for name, model, flags, limit in JOBS:
        config = ROOT / f"examples/language/{model}.json"
        command = [PROGRAM, "sim", config, "--chip", "tpu-v4", "--threads", 1, *flags]
        ours = command_times(*command, repeats=5).wall
        print(f"{name}: {ours * 1e3:.0f} ms, {ours / theirs:.2f}x one inference (limit {limit})")
        print(f"  memory: {peak_bytes(*command) / 1e6:.1f} MB (limit 200 MB)")


if __name__ == "__main__":
    main()

"""The whole `sim` command beside one inference in ONNX Runtime, and its growth with the work."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from support.commands import PROGRAM, Times, command_times, median_times, peak_bytes
from support.networks import save_resnet50
from support.runtime_peer import open_session

ONE_CORE = ("--chip", "tpu-v3-core", "--threads", 1)


def inference_times(model: Path) -> Times:
    session = open_session(model, threads=1)
    (port,) = session.get_inputs()
    feed = {port.name: np.random.default_rng(0).standard_normal(port.shape, np.float32)}
    return median_times(lambda: session.run(None, feed), 9)


def without_weights(model: Path) -> Path:
    """The same model with its weights in an external file that is absent."""
    hollow = model.with_name("hollow.onnx")
    onnx.save(onnx.load(model), hollow, save_as_external_data=True, location="weights")
    model.with_name("weights").unlink()
    return hollow


def show(what: str, ours: Times, other: Times, target: float) -> None:
    print(
        f"{what}: {ours.wall * 1e3:.1f} ms against {other.wall * 1e3:.1f} ms,"
        f" {ours.wall / other.wall:.2f}x ({ours.cpu / other.cpu:.2f}x in CPU time;"
        f" target at most {target}x)"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = save_resnet50(Path(folder))
        command = (PROGRAM, "sim", model, *ONE_CORE)
        peer = inference_times(model)
        show("ResNet-50, sim against one inference", command_times(*command), peer, 1)
        product = ("gemm:8192x8192x8192", "--chip", "h100", "--dtype", "bf16", "--threads", 1)
        show("a product on h100, likewise", command_times(PROGRAM, "sim", *product), peer, 1)
        own = peak_bytes(PROGRAM, "sim", without_weights(model), *ONE_CORE)
        print(
            f"ResNet-50, peak memory: {own / 1e6:.1f} MB with no weights to map (target under"
            f" 50 MB), {peak_bytes(*command) / 1e6:.1f} MB with the touched pages of the"
            f" {model.stat().st_size / 1e6:.0f} MB file"
        )
    small, large = (
        command_times(PROGRAM, "sim", f"gemm:{n}x{n}x{n}", *ONE_CORE, "--set=scratchpad.size=1 MiB")
        for n in (2000, 20000)
    )
    show("a GEMM with 1000 times the work", large, small, 3)


if __name__ == "__main__":
    main()

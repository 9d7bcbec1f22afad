"""`sim` of ResNet-18 on `eyeriss` beside ZigZag's search for its own Eyeriss-like chip."""

import logging
import tempfile
import time
from importlib.resources import files

from support.commands import PROGRAM, command_times
from zigzag.api import get_hardware_performance_zigzag


def zigzag_seconds() -> float:
    """Of processor time, with its default search and the files that it ships."""
    inputs = files("zigzag") / "inputs"
    names = "workload/resnet18.onnx", "hardware/eyeriss_like.yaml", "mapping/default.yaml"
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        get_hardware_performance_zigzag(
            *(str(inputs / name) for name in names),
            dump_folder=folder,
            loma_show_progress_bar=False,
        )
        return time.process_time() - start


def main() -> None:
    theirs = zigzag_seconds()
    options = "--chip", "eyeriss", "--dtype", "f16", "--threads", 1
    ours = command_times(PROGRAM, "sim", "resnet18", *options).cpu
    print(
        f"ResNet-18 on Eyeriss: {theirs / ours:.0f} times as fast as ZigZag ({ours * 1e3:.0f} ms of"
        f" CPU against {theirs:.0f} s; target at least 1,000)"
    )


if __name__ == "__main__":
    main()

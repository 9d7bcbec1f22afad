"""`tilewright scalesim` beside the scalesim package, with traces off on both sides."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.scalesim_peer import CONV_HEADER, commands, config_text, peer_python

SHORT = CONV_HEADER + "stem, 63, 63, 7, 7, 3, 64, 2,\nbody, 16, 16, 3, 3, 96, 128, 1,\n"
ALEXNET = CONV_HEADER + (
    "conv1, 224, 224, 11, 11, 3, 96, 4,\nconv2, 27, 27, 5, 5, 96, 256, 1,\n"
    "conv3, 13, 13, 3, 3, 256, 384, 1,\nconv4, 13, 13, 3, 3, 384, 384, 1,\n"
    "conv5, 13, 13, 3, 3, 384, 256, 1,\n"
)


def resnet50() -> str:
    rows, channels = ["stem, 230, 230, 7, 7, 3, 64, 2,"], 64
    for stage, blocks in enumerate((3, 4, 6, 3)):
        side, width = 56 >> stage, 64 << stage
        for block in range(blocks):
            stride = 2 if stage and not block else 1
            before = side * stride
            rows += [f"reduce, {before}, {before}, 1, 1, {channels}, {width}, {stride},"]
            rows += [f"conv, {side + 2}, {side + 2}, 3, 3, {width}, {width}, 1,"]
            rows += [f"expand, {side}, {side}, 1, 1, {width}, {4 * width}, 1,"]
            if not block:
                rows += [f"skip, {before}, {before}, 1, 1, {channels}, {4 * width}, {stride},"]
            channels = 4 * width
    return CONV_HEADER + "\n".join([*rows, "fc, 1, 1, 1, 1, 2048, 1000, 1,\n"])


# A child's peak memory starts at its parent's, so a small process is the parent.
METER = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
_, status, use = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ,
                                         file_actions=quiet), 0)
print(use.ru_utime + use.ru_stime, use.ru_maxrss * 1024 / 1e6)
sys.exit(status != 0)
"""


def measure(command: list[str]) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    cpu, memory = subprocess.check_output([sys.executable, "-S", "-c", METER, *command]).split()
    return float(cpu), float(memory)


def race(python: Path, name: str, config: str, topology: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        ours, theirs = commands(folder, config, topology, "conv", "N")
        peer_cpu, peer_memory = measure([str(python), *theirs])
        cpu, memory = sorted(measure(ours) for _ in range(5))[2]
        for report in (folder / "theirs/run").glob("*.csv"):
            if report.read_bytes() != (folder / "ours/run" / report.name).read_bytes():
                sys.exit(f"{name}: {report.name} differs")
    print(
        f"{name}: {peer_cpu / cpu:.0f} times as fast ({cpu * 1e3:.1f} ms of CPU and {memory:.0f} MB"
        f" against {peer_cpu:.1f} s and {peer_memory:.0f} MB), equal reports"
    )


def alone(name: str, config: str, topology: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        cpu, memory = measure(commands(Path(scratch), config, topology, "conv", "N")[0])
        print(f"{name}: {cpu:.3f} s of CPU, {time.perf_counter() - start:.2f} s, {memory:.0f} MB")


def main() -> None:
    python = peer_python()
    race(python, "two layers, 32x32 ws CALC", config_text((32, 32), "ws"), SHORT)
    race(python, "two layers, 32x32 os USER", config_text((32, 32), "os", widths=(10,) * 3), SHORT)
    if "--full" in sys.argv:
        race(python, "AlexNet, 32x32 ws CALC", config_text((32, 32), "ws"), ALEXNET)
    for name, topology in (("AlexNet", ALEXNET), ("ResNet-50", resnet50())):
        for side in (32, 4):
            for mode, widths in (("CALC", None), ("USER", (10,) * 3)):
                config = config_text((side, side), "ws", widths=widths)
                alone(f"{name}, {side}x{side} ws {mode}, ours alone", config, topology)


if __name__ == "__main__":
    main()

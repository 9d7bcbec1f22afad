"""How often more cores, scratchpad or bandwidth makes the mapper's schedule slower.

An argument gives the number of seeds.
"""

import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

from support.commands import report

NETWORKS = ["resnet18", "mobilenet-v2", "bert-base"]
SERIES = {
    "cores": [str(count) for count in (1, 2, 3, 4, 6, 8, 16, 64)],
    "scratchpad.size": [f"{size} KiB" for size in (64, 96, 128, 256, 512, 1024, 4096, 16384)],
    "dram.bandwidth": [f"{rate} GB/s" for rate in (10, 25, 50, 100, 200, 450, 900, 2000)],
}


def cycles(model: str, chip: dict[str, str]) -> int:
    settings = [word for key, value in chip.items() for word in ("--set", f"{key}={value}")]
    return int(report("sim", model, "--chip", "tpu-v3-core", *settings)["cycles"])


def main() -> None:
    losses = []
    for seed in range(int(sys.argv[1]) if sys.argv[1:] else 60):
        rng = random.Random(seed)
        sizes = "x".join(str(int(2 ** rng.uniform(3, 12))) for _ in range(3))
        model = rng.choice(NETWORKS) if seed % 5 == 0 else f"gemm:{sizes}"
        chip = {key: rng.choice(values[:6]) for key, values in SERIES.items()}
        chip |= dict.fromkeys(("matrix.rows", "matrix.cols"), rng.choice(["16", "32", "128"]))
        for key, values in SERIES.items():
            times = [cycles(model, chip | {key: value}) for value in values]
            for i in range(1, len(times)):
                losses.append(times[i] / min(times[:i]) - 1)
                if losses[-1] > 0.02:
                    print(f"{losses[-1]:.1%} slower: {model} with {chip | {key: values[i]}}")
    slower = sum(loss > 0.02 for loss in losses)
    print(f"{slower} of {len(losses)} better chips are over 2% slower than a lesser one")
    print(f"the worst is {max(losses):.1%} slower")


if __name__ == "__main__":
    main()

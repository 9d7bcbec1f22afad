"""`check` beside `run` on the same chip, as whole commands, in processor time on one thread."""

import sys
import tempfile

from support.commands import PROGRAM, command_times

MODELS = ("resnet50", "mobilenet-v2", "bert-base")
CHIPS = ("tpu-v3-core", "wormhole-n150")
LIMIT = 3.0


def main() -> int:
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        for model in MODELS:
            for chip in CHIPS:
                flags = (model, "--chip", chip, "--seed", 0, "--threads", 1)
                run = command_times(PROGRAM, "run", *flags, "--out", folder, repeats=3).cpu
                check = command_times(PROGRAM, "check", *flags, repeats=3).cpu
                worst = max(worst, check / run)
                print(f"{model} on {chip}: {check:.2f} s against {run:.2f} s, {check / run:.2f}x")
    print(f"check takes at most {worst:.2f}x a run's time (limit {LIMIT}x)")
    return int(worst > LIMIT)


if __name__ == "__main__":
    sys.exit(main())

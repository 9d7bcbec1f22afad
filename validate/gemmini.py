"""Cycles of int8 layers on `gemmini-16x16` against Gemmini's RTL.

The authors of DOSA (github.com/ucb-bar/dosa, a7a32393) measured them on FireSim, each with the best
mapping that they searched. Arguments are passed on to `sim`.
"""

import csv
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

from support.commands import ROOT, report
from support.int8_layers import Layer, save_chain

MEASUREMENTS = ROOT.parent / "shared/reference/silicon/gemmini.csv"


def main() -> None:
    if not MEASUREMENTS.exists():
        print(f"skipped: {MEASUREMENTS} is missing")
        return
    errors = []
    print("| channels | outputs | window, stride | measured | simulated | error |")
    print("|---|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, MEASUREMENTS.open() as file:
        path = Path(folder) / "layer.onnx"
        for row in csv.DictReader(file):
            inner, outer, height, width, window, stride, measured = map(int, row.values())
            rows, columns = ((size - 1) * stride + window for size in (height, width))
            save_chain(path, rows, columns, [Layer(inner, outer, window, stride)])
            options = ["--chip", "gemmini-16x16", "--fusion", "vendor", *sys.argv[1:]]
            cycles = report("sim", path, *options)["cycles"]
            errors.append(abs(cycles / measured - 1))
            name = f"{inner} to {outer} | {height}x{width} | {window}, {stride}"
            print(f"| {name} | {measured:,} | {cycles:,} | {cycles / measured - 1:+.1%} |")
    print(f"mean error {statistics.mean(errors):.1%}, median {statistics.median(errors):.1%}")


if __name__ == "__main__":
    main()

"""Cycles of int8 layers on `gemmini-16x16` against Gemmini's RTL.

The authors of DOSA (github.com/ucb-bar/dosa, a7a32393) measured them on FireSim, each with the best
mapping that they searched. Arguments are passed on to `sim`.
"""

import csv
import statistics
import sys
import tempfile
from pathlib import Path

import onnx
import onnx.parser

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

from support.commands import ROOT, report

MEASUREMENTS = ROOT.parent / "shared/reference/silicon/gemmini.csv"


def layer(inner: int, outer: int, height: int, width: int, window: int, stride: int) -> str:
    """Stored channels-last, with no padding."""
    rows, columns = ((size - 1) * stride + window for size in (height, width))
    return f"""<ir_version: 9, opset_import: ["" : 20]>
        g (int8[1,{rows},{columns},{inner}] x) => (int8[] y) {{
            s = Constant<value_float = 0.5>() z = Constant<value = int8 {{0}}>()
            shape = Constant<value_ints = {[outer, inner, window, window]}>()
            w = ConstantOfShape<value = int8[1] {{1}}>(shape)
            t = Transpose<perm = [0,3,1,2]>(x)
            c = QLinearConv<strides = {[stride, stride]}>(t, s, z, w, s, z, s, z)
            y = Transpose<perm = [0,2,3,1]>(c)
        }}"""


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
            *sizes, measured = map(int, row.values())
            onnx.save(onnx.parser.parse_model(layer(*sizes)), path)
            options = ["--chip", "gemmini-16x16", "--fusion", "vendor", *sys.argv[1:]]
            cycles = report("sim", path, *options)["cycles"]
            errors.append(abs(cycles / measured - 1))
            name = "{} to {} | {}x{} | {}, {}".format(*sizes)
            print(f"| {name} | {measured:,} | {cycles:,} | {cycles / measured - 1:+.1%} |")
    print(f"mean error {statistics.mean(errors):.1%}, median {statistics.median(errors):.1%}")


if __name__ == "__main__":
    main()

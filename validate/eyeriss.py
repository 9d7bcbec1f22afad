"""AlexNet's convolutions at a batch of 4 on `eyeriss`, against the chip.

The totals are from the abstract of Chen et al., JSSC 52(1), 2017. The layers' processing times,
which leave out the waits for DRAM, are as the tests of github.com/stanford-mast/nn_dataflow quote
them.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import onnx
import onnx.parser

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

from support.commands import report

BATCH, WORD_BYTES = 4, 2
FRAMES_PER_SECOND, ACCESSES_PER_MAC = 35, 0.0029
# The side of the padded input, channels in and out, window, stride, groups, and milliseconds.
LAYERS = [
    (227, 3, 96, 11, 4, 1, 16.5),
    (31, 96, 256, 5, 1, 2, 39.2),
    (15, 256, 384, 3, 1, 1, 21.8),
    (15, 384, 384, 3, 1, 2, 16.0),
    (15, 384, 256, 3, 1, 2, 10.0),
]


def simulate(side: int, inputs: int, outputs: int, window: int, stride: int, groups: int) -> Any:
    text = f"""<ir_version: 9, opset_import: ["" : 20]>
        g (float[{BATCH},{side},{side},{inputs}] x) => (float[] y) {{
            shape = Constant<value_ints = {[outputs, inputs // groups, window, window]}>()
            w = ConstantOfShape<value = float[1] {{0.5}}>(shape)
            t = Transpose<perm = [0,3,1,2]>(x)
            c = Conv<strides = {[stride] * 2}, group = {groups}>(t, w)
            r = Relu(c) y = Transpose<perm = [0,2,3,1]>(r) }}"""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "layer.onnx"
        onnx.save(onnx.parser.parse_model(text), path)
        return report("sim", path, "--chip", "eyeriss", "--dtype", "f16")


def show(what: str, ours: float, published: float) -> None:
    print(f"| {what} | {ours:.3g} | {published:.3g} | {ours / published - 1:+.0%} |")


def main() -> None:
    print("| AlexNet on Eyeriss | ours | published | difference |\n|---|--:|--:|--:|")
    results = [simulate(*layer[:-1]) for layer in LAYERS]
    for number, (result, layer) in enumerate(zip(results, LAYERS, strict=True), 1):
        show(f"layer {number}, ms", result["seconds"] * 1e3, layer[-1])
    seconds = sum(result["seconds"] for result in results)
    moved = sum(result["dram_read_bytes"] + result["dram_write_bytes"] for result in results)
    macs = sum(result["macs"] for result in results)
    show("all, with the waits for DRAM, ms", seconds * 1e3, BATCH / FRAMES_PER_SECOND * 1e3)
    show("DRAM traffic, MB", moved / 1e6, ACCESSES_PER_MAC * macs * WORD_BYTES / 1e6)


if __name__ == "__main__":
    main()

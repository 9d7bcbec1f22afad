"""Simulated cycles on one TPU v3 core against cycles measured on the chip.

The measurements are those that the authors of PyTorchSim (PSAL-POSTECH, MICRO 2025) publish in
experiments/artifact/baseline_cycle.csv. All tensors are f32. Timing reads no weights, so the
models' weights are fills.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import onnx
import onnx.parser

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

from support.commands import report


def model(inputs: str, body: str) -> str:
    return f'<ir_version: 9, opset_import: ["" : 20]> g ({inputs}) => (float[] y) {{ {body} }}'


def fill(name: str, *dims: int) -> str:
    shape = f"{name}_shape = Constant<value_ints = {list(dims)}>()"
    return f"{shape} {name} = ConstantOfShape<value = float[1] {{0.5}}>({name}_shape) "


def convolution(batch: int, side: int, channels: int) -> str:
    """3x3 with a padding of 1, stored channels-last."""
    return model(
        f"float[{batch},{side},{side},{channels}] x",
        fill("w", channels, channels, 3, 3)
        + "t = Transpose<perm = [0,3,1,2]>(x) c = Conv<pads = [1,1,1,1]>(t, w) "
        + "y = Transpose<perm = [0,2,3,1]>(c)",
    )


def attend(result: str) -> str:
    """Of q, k and v, each [heads, 512, 64]."""
    return (
        "kt = Transpose<perm = [0,2,1]>(k) s = MatMul(q, kt) root = Constant<value_float = 8.0>() "
        f"scaled = Div(s, root) p = Softmax(scaled) {result} = MatMul(p, v) "
    )


def encoder_block(heads: int) -> str:
    width = 64 * heads
    parameters = [f"float[512,{width}] x"]

    def parameter(*dims: int) -> str:
        parameters.append(f"float{list(dims)} p{len(parameters)}")
        return f"p{len(parameters) - 1}"

    def dense(result: str, source: str, rows: int, columns: int) -> str:
        return f"{result} = Gemm({source}, {parameter(rows, columns)}, {parameter(columns)}) "

    def add_and_normalise(result: str, left: str, right: str) -> str:
        scale = f"{parameter(width)}, {parameter(width)}"
        return (
            f"{result}0 = Add({left}, {right}) {result} = LayerNormalization({result}0, {scale}) "
        )

    body = f"split = Constant<value_ints = [512,{heads},64]>() "
    body += f"flat = Constant<value_ints = [512,{width}]>() "
    for name in "qkv":
        body += dense(f"{name}0", "x", width, width) + f"{name}1 = Reshape({name}0, split) "
        body += f"{name} = Transpose<perm = [1,0,2]>({name}1) "
    body += attend("a0") + "a1 = Transpose<perm = [1,0,2]>(a0) a = Reshape(a1, flat) "
    body += dense("o", "a", width, width) + add_and_normalise("n", "x", "o")
    body += dense("h0", "n", width, 4 * width) + "h = Relu(h0) " + dense("f", "h", 4 * width, width)
    body += add_and_normalise("y", "n", "f")
    return model(", ".join(parameters), body)


# A name, the measured cycles, and a built-in model or the text of one.
WORKLOADS = [
    ("GEMM 256", 3101, "gemm:256x256x256"),
    ("GEMM 1024", 47099, "gemm:1024x1024x1024"),
    ("convolution 64x56x56x64", 1496802, convolution(64, 56, 64)),
    ("convolution 64x14x14x256", 246790, convolution(64, 14, 256)),
    (
        "layer norm 2048x768",
        98234,
        model("float[2048,768] x, float[768] s, float[768] b", "y = LayerNormalization(x, s, b)"),
    ),
    ("softmax 512x512", 12902, model("float[512,512] x", "y = Softmax(x)")),
    ("softmax 8192x8192", 2700994, model("float[8192,8192] x", "y = Softmax(x)")),
    (
        "attention 16x512x64",
        145425,
        model(", ".join(f"float[16,512,64] {name}" for name in "qkv"), attend("y")),
    ),
    ("ResNet-18", 844524, "resnet18"),
    ("BERT-large block", 445317, encoder_block(16)),
]


def simulate(source: str, folder: Path, policy: str) -> int:
    if source.startswith("<"):
        onnx.save(onnx.parser.parse_model(source), folder / "model.onnx")
        source = str(folder / "model.onnx")
    return int(report("sim", source, "--chip", "tpu-v3-core", "--fusion", policy)["cycles"])


def main() -> None:
    errors, shares = [], []
    print("| workload | measured | simulated | error |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, measured, source in WORKLOADS:
            cycles = simulate(source, Path(folder), "vendor")
            shares.append(simulate(source, Path(folder), "max") / measured)
            errors.append(abs(cycles / measured - 1))
            print(f"| {name} | {measured:,} | {cycles:,} | {cycles / measured - 1:+.1%} |")
    print(f"mean error {statistics.mean(errors):.1%}, median {statistics.median(errors):.1%}")
    print(f"under max, {statistics.median(shares):.0%} of the measured cycles at the median")


if __name__ == "__main__":
    main()

"""Cycles and traffic beside the estimates of Arm's Vela compiler, on a chip like the Ethos-U65-256.

The models are the int8 convolutions of MobileNetV2 and of ResNet-18, each as a plain chain.
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

from support import int8_layers, tflite
from support.commands import report
from support.int8_layers import Layer

SIDE, SRAM_BYTES = 224, 384 << 10
# From Vela's architecture_features.py and vela.ini: blocks of 2x2 pixels by 8 channels in and out,
# 48 KiB of buffers in the core, and 16 and 12 bytes a cycle from SRAM and DRAM.
CHIP = f"""
clock: 1 GHz
matrix: {{rows: 8, cols: 8, count: 4, dataflow: ws, adder_tree: true, input: int8,
         accumulate: int32, load_rate: 4, along_cols: [n, batch]}}
vector: {{lanes: 4, alus: 8}}
scratchpad: {{size: 24 KiB, bandwidth: 512 B/cycle}}
accumulators: {{size: 24 KiB, bandwidth: 512 B/cycle}}
shared: {{size: {SRAM_BYTES}, bandwidth: 16 B/cycle, latency: 32}}
dram: {{type: lpddr4, bandwidth: 12 B/cycle, efficiency: 1, latency: 500}}
"""
VELA = ["--accelerator-config=ethos-u65-256", "--config=Arm/vela.ini"]
VELA += ["--system-config=Ethos_U65_Client_Server", "--memory-mode=Dedicated_Sram_384KB"]


def mobilenet() -> list[Layer]:
    layers = [Layer(3, 32, 3, 2, 1)]
    stages = (1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1)
    for expansion, channels, blocks, stride in (*stages, (6, 160, 3, 2), (6, 320, 1, 1)):
        for block in range(blocks):
            wide = layers[-1].outputs * expansion
            layers += [Layer(layers[-1].outputs, wide)] if expansion > 1 else []
            layers += [Layer(wide, wide, 3, 1 if block else stride, 1, wide), Layer(wide, channels)]
    return [*layers, Layer(320, 1280)]


def resnet() -> list[Layer]:
    """The first convolution after the stem takes the stride of the pooling."""
    layers = [Layer(3, 64, 7, 2, 3)]
    for channels in (64, 128, 256, 512):
        for index in range(4):
            layers.append(Layer(layers[-1].outputs, channels, 3, 1 if index else 2, 1))
    return layers


def theirs(folder: Path, layers: list[Layer]) -> list[float]:
    model = tflite.save_chain(folder / "model.tflite", SIDE, layers)
    command = [sys.executable, "-m", "ethosu.vela", str(model), f"--output-dir={folder}", *VELA]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    with next(folder.glob("model_summary_*.csv")).open() as file:
        (summary,) = csv.DictReader(file)
    return [float(summary[key]) for key in ("cycles_total", "dram_total_bytes", "sram_total_bytes")]


def ours(folder: Path, layers: list[Layer]) -> list[float]:
    (folder / "chip.yaml").write_text(CHIP)
    model = int8_layers.save_chain(folder / "model.onnx", SIDE, SIDE, layers)
    result = report("sim", model, "--chip", folder / "chip.yaml")
    dram = result["dram_read_bytes"] + result["dram_write_bytes"]
    return [result["cycles"], dram, result["shared_bytes"], result["scratchpad_bytes"]]


def main() -> None:
    print("| like an Ethos-U65 | ours | Vela | difference |\n|---|--:|--:|--:|")
    for name, layers in (("MobileNetV2", mobilenet()), ("ResNet-18", resnet())):
        with tempfile.TemporaryDirectory() as folder:
            *own, in_core = ours(Path(folder), layers)
            other = theirs(Path(folder), layers)
        for what, a, b in zip(("M cycles", "DRAM, MB", "SRAM, MB"), own, other, strict=True):
            print(f"| {name}, {what} | {a / 1e6:.3g} | {b / 1e6:.3g} | {a / b - 1:+.0%} |")
        print(f"| {name}, the core's own buffer, MB | {in_core / 1e6:.3g} | not counted | |")


if __name__ == "__main__":
    main()

"""How near the mapper comes to the roofline, and to the least traffic, on exported networks."""

import math
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import onnx

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

from support.commands import ROOT, report

NETWORKS = ("mobilenet-v3", "efficientnet-b0", "detector", "u-net", "vit-b-16")
CHIPS = {"edge-npu": "f16", "tpu-v3-core": "bf16"}
ELEMENT_BYTES = 2
FAR = 1.5
CAUSES = {
    "matrix": "arrays that its shapes do not fill",
    "fill": "arrays that load their tiles",
    "vector": "the vector unit",
    "dram": "DRAM",
    "link": "copies on chip",
    "wait": "barriers and latencies",
}


def exported(name: str) -> Path:
    """The export is kept, and appears only once it is whole."""
    folder = ROOT / "build/networks" / name
    if not folder.exists():
        from support.vision import export

        folder.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=folder.parent))
        export(name, partial / f"{name}.onnx")
        partial.rename(folder)
    return folder / f"{name}.onnx"


def least_bytes(path: Path) -> tuple[int, int]:
    """To read the input and each weight once, and to write the output once."""
    graph = onnx.load(path, load_external_data=False).graph
    given, made = (
        sum(math.prod(dim.dim_value for dim in port.type.tensor_type.shape.dim) for port in ports)
        for ports in (graph.input, graph.output)
    )
    stored = (w for w in graph.initializer if w.data_type == onnx.TensorProto.FLOAT)
    weights = sum(math.prod(weight.dims) for weight in stored)
    return ELEMENT_BYTES * (given + weights), ELEMENT_BYTES * made


def time_lost(result: Any) -> str:
    """Each layer's cycles above its roofline go to the cause that limits it."""
    lost: Counter[str] = Counter()
    worst: dict[str, tuple[int, str]] = {}
    for layer in result["layers"]:
        cause, cycles = layer["limited_by"], layer["cycles"] - layer["bound_cycles"]
        lost[cause] += cycles
        worst[cause] = max(worst.get(cause, (0, "")), (cycles, layer["name"]))
    return "; ".join(
        f"{cycles / lost.total():.0%} {CAUSES[cause]}, most in `{worst[cause][1]}`"
        for cause, cycles in lost.most_common(3)
    )


def bytes_added(result: Any, least_read: int, least_written: int) -> str:
    spilled, again = (
        result["dram_write_bytes"] - least_written,
        result["dram_read_bytes"] - least_read,
    )
    writer = max(result["layers"], key=lambda layer: layer["dram_write_bytes"])
    return (
        f"{spilled / 1e6:.1f} MB of activations leave the chip, most from `{writer['name']}`, "
        f"and {again / 1e6:.1f} MB are read back or read again"
    )


def main() -> None:
    print("| network | chip | cycles | over the roofline | DRAM, MB | over the least |")
    print("|---|---|--:|--:|--:|--:|")
    reasons = []
    for name in NETWORKS:
        path = exported(name)
        least = least_bytes(path)
        for chip, dtype in CHIPS.items():
            result = report("sim", path, "--chip", chip, "--dtype", dtype)
            moved = result["dram_read_bytes"] + result["dram_write_bytes"]
            slower, more = result["cycles"] / result["bound_cycles"], moved / sum(least)
            print(
                f"| {name} | {chip} | {result['cycles']:,} | {slower:.2f} "
                f"| {moved / 1e6:.1f} | {more:.2f} |"
            )
            if slower > FAR:
                reasons.append(f"{name} on {chip}, time above the roofline: {time_lost(result)}")
            if more > FAR:
                reasons.append(f"{name} on {chip}, traffic: {bytes_added(result, *least)}")
    print()
    for reason in reasons:
        print(f"- {reason}.")


if __name__ == "__main__":
    main()

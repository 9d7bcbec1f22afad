"""Bytes by memory and operand beside ZigZag's, for four layers of ResNet-18 on one chip.

The chip is a weight-stationary 32x32 int8 array with a buffer for each operand, and a DRAM of 8
bytes a cycle. ZigZag searches for the least energy times delay.
"""

import logging
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]
from zigzag.api import get_hardware_performance_zigzag
from zigzag.hardware.architecture.memory_port import DataDirection
from zigzag.mapping.data_movement import DataMoveAttr

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

from support.commands import report
from support.int8_layers import Layer, save_chain

SIDE, DRAM_BYTES_PER_CYCLE = 32, 8
# By our name for it: the operand as ZigZag's layers and memories name it, and KiB.
BUFFERS = {
    "scratchpad": ("I", "I1", 64),
    "weights": ("W", "I2", 64),
    "accumulators": ("O", "O", 64),
}
OPERANDS = {"I": "a", "W": "b", "O": "c"}
# The side of the result, and the layer.
LAYERS = [
    (56, Layer(64, 64, 3)),
    (28, Layer(128, 128, 3)),
    (14, Layer(256, 256, 3)),
    (7, Layer(512, 512, 3)),
]
Traffic = Counter[tuple[str, str]]


def memory(operands: list[str], size: int, width: int, cost: float, shared: bool = True) -> Any:
    """With one port of `width` bytes for everything."""
    ways = [f"{name}, {way}" for name in operands for way in ("fh", "tl")]
    ways += ["O, fl", "O, th"] if "O" in operands else []
    bits = {"bandwidth_min": 8, "bandwidth_max": 8 * width}
    port = {"name": "rw_port_1", "type": "read_write", "allocation": ways, **bits}
    figures = {"size": 8 * size, "r_cost": cost, "w_cost": cost, "area": 0, "latency": 1}
    served = ["D1", "D2"] if shared else []
    return figures | {"operands": operands, "ports": [port], "served_dimensions": served}


def zigzag_files(folder: Path) -> list[str]:
    memories = {"cell": memory(["I2"], 1, 2, 0.1, shared=False)}
    for name, (_, operand, kibibytes) in BUFFERS.items():
        memories[name] = memory([operand], kibibytes << 10, 512, 1000)
    memories["dram"] = memory(["I1", "I2", "O"], 1 << 30, DRAM_BYTES_PER_CYCLE, 500)
    array = {"unit_energy": 0.2, "unit_area": 1, "dimensions": ["D1", "D2"], "sizes": [SIDE] * 2}
    workload = [
        {
            "id": number,
            "operator_type": "Conv",
            "equation": "O[k][oy][ox]+=W[k][c][fy][fx]*I[c][iy][ix]",
            "dimension_relations": ["ix=1*ox+1*fx", "iy=1*oy+1*fy"],
            "loop_dims": ["K", "C", "OY", "OX", "FY", "FX"],
            "loop_sizes": [layer.outputs, layer.inputs, side, side, layer.window, layer.window],
            "operand_precision": {"W": 8, "I": 8, "O": 32, "O_final": 8},
            "operand_source": {"I": number, "W": number},
        }
        for number, (side, layer) in enumerate(LAYERS)
    ]
    mapping = {
        "name": "default",
        "spatial_mapping": {"D1": [f"K, {SIDE}"], "D2": [f"C, {SIDE}"]},
        "memory_operand_links": {name: link for name, link, _ in BUFFERS.values()},
    }
    hardware = {"name": "like", "memories": memories, "operational_array": array}
    texts = {"workload": workload, "hardware": hardware, "mapping": [mapping]}
    for name, content in texts.items():
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
    return [str(folder / f"{name}.yaml") for name in texts]


def theirs(folder: Path) -> tuple[float, Traffic]:
    logging.disable(logging.WARNING)
    _, cycles, results = get_hardware_performance_zigzag(
        *zigzag_files(folder), opt="EDP", dump_folder=str(folder), loma_show_progress_bar=False
    )
    traffic: Traffic = Counter()
    for layer, _ in results[0][1]:
        for operand, levels in layer.mapping.unit_mem_data_movement.items():
            buffer = next(name for name, row in BUFFERS.items() if row[0] == str(operand))
            for name, level in zip((buffer, "dram"), levels[-2:], strict=True):
                elements = level.get_attribute(DataMoveAttr.DATA_ELEM_MOVE_COUNT)
                bits = level.get_attribute(DataMoveAttr.DATA_PRECISION)
                moved = sum(elements.get(way) * bits.get(way) for way in DataDirection)
                traffic[name, OPERANDS[str(operand)]] += moved // 8
    return cycles, traffic


def ours(folder: Path) -> tuple[float, Traffic]:
    chip = {name: {"size": f"{row[2]} KiB"} for name, row in BUFFERS.items()} | {
        "clock": "1 GHz",
        "matrix": {"rows": SIDE, "cols": SIDE, "input": "int8", "accumulate": "int32"},
        "dram": {"bandwidth": f"{DRAM_BYTES_PER_CYCLE} B/cycle", "efficiency": 1},
    }
    (folder / "chip.yaml").write_text(yaml.safe_dump(chip))
    cycles, traffic = 0, Traffic()
    for side, layer in LAYERS:
        size = side + layer.window - 1
        model = save_chain(folder / "layer.onnx", size, size, [layer])
        result = report("sim", model, "--chip", folder / "chip.yaml")
        cycles += result["cycles"]
        for row in result["traffic"]:
            traffic[row["memory"], row["operand"]] += row["read_bytes"] + row["write_bytes"]
    return cycles, traffic


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        (our_cycles, our_bytes), (cycles, their_bytes) = ours(Path(folder)), theirs(Path(folder))
    rows = [("millions of cycles", our_cycles / 1e6, cycles / 1e6)]
    for key, moved in sorted(their_bytes.items(), key=lambda item: item[0][::-1]):
        rows.append((f"{key[1]} in {key[0]}, MB", our_bytes[key] / 1e6, moved / 1e6))
    print("| four layers of ResNet-18 | ours | ZigZag | difference |\n|---|--:|--:|--:|")
    for what, own, other in rows:
        print(f"| {what} | {own:.3g} | {other:.3g} | {own / other - 1:+.0%} |")


if __name__ == "__main__":
    main()

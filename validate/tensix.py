"""Simulated cycles on Wormhole and Blackhole against Tenstorrent's published measurements.

Usage: tensix.py [FOLDER [PART...]]

FOLDER has gemm.csv, noc_transfer.csv, dram_bandwidth.csv, noc_runs.csv and noc_events.csv, whose
sources docs/accuracy.md gives. The folder `silicon` beside it has tensix_kernels.csv and
tensix_models.csv. The parts are gemm, transfers, banks, runs, mapper, kernels and models.
"""

import csv
import functools
import json
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

from support import mesh_programs, ttnn_workloads
from support.commands import ROOT, report
from support.mesh_programs import Row

Errors = Iterator[tuple[str, float]]
CARDS = {"n150": "wormhole-n150", "p150": "blackhole-p150-unharvested"}


def read(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def simulate(words: list[str], file: str, text: str, settings: dict[str, Any]) -> dict[str, Any]:
    """`words` name `file`, which is written with that text."""
    flags = [f"--set={key}={value}" for key, value in settings.items()]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, file).write_text(text)
        return dict(report("sim", *words, *flags, folder=folder))


def time_program(program: mesh_programs.Program, chip: str, settings: dict[str, Any]) -> int:
    words, settings = ["program.tile", "--chip", chip], settings | {"stage_cycles": 0}
    return int(simulate(words, "program.tile", program.text(), settings)["cycles"])


def time_gemm(row: Row, pins_schedule: bool) -> dict[str, Any]:
    def size(key: str) -> int:
        return 32 * int(row[key])

    pins: dict[str, Any] = {"resident": [x for x in "abc" if row[f"{x}_mem"] == "L1"]}
    if pins_schedule:
        pins |= {
            "grid": [int(row["grid_x"]), int(row["grid_y"])],
            "split": "multicast-2d-direct",
            "block": {"m": size("out_block_h"), "k": size("k_block"), "n": size("out_block_w")},
            "subblock": {"m": size("subblock_h"), "n": size("subblock_w")},
        }
    chip = CARDS[row["chip"]]
    words = [f"gemm:{row['m']}x{row['k']}x{row['n']}", "--chip", chip, "--mapping", "pins.yaml"]
    words += ["--dtype", row["format"].removesuffix("_b")]
    settings = {"matrix.fidelity": row["fidelity"], "matrix.accumulate": "bf16"}
    return simulate(words, "pins.yaml", json.dumps({"layers": {"*": pins}}), settings)


def tuned_rows(folder: Path) -> Iterator[tuple[str, Row]]:
    for row in read(folder / "gemm.csv"):
        if row["schedule"] == "tuned":
            yield " ".join(row[key] for key in ("chip", "m", "k", "n", "format", "fidelity")), row


def gemm(folder: Path) -> Errors:
    """hand-tuned matmuls, `compute_cycles` against the math processor's"""
    for name, row in tuned_rows(folder):
        yield name, time_gemm(row, True)["compute_cycles"] / int(row["math_cycles"]) - 1


def transfers(folder: Path) -> Errors:
    """one core's reads, writes and multicasts"""
    for row in read(folder / "noc_transfer.csv"):
        chip = "wormhole-n150" if row["arch"] == "wormhole" else "blackhole-p150"
        cycles = time_program(mesh_programs.transfers(row), chip, {"scratchpad.size": "64 MiB"})
        name = " ".join(row[key] for key in ("arch", "op", "memory", "transfers", "bytes_each"))
        yield name, cycles / int(row["cycles"]) - 1


def banks(folder: Path) -> Errors:
    """DRAM bandwidth, with cores chosen for their banks"""
    for row in read(folder / "dram_bandwidth.csv"):
        if row["placement"] == "chosen":
            settings = {"noc.dynamic_channels": row["vc"] == "dynamic"}
            cycles = time_program(mesh_programs.bank_traffic(row), "wormhole-n150", settings)
            rate = int(row["cores"]) * int(row["bytes_per_core"]) / cycles  # at 1 GHz, GB/s
            yield f"{row['cores']} {row['op']} {row['vc']}", rate / float(row["gb_per_s"]) - 1


def runs(folder: Path) -> Errors:
    """contending kernels, with the gap that their profiler put between reads"""
    events = read(folder / "noc_events.csv")
    for row in read(folder / "noc_runs.csv"):
        own = [event for event in events if event["run"] == row["run"]]
        gap = {"dma.issue_cycles": 124 if row["source"] == "DRAM" else 145, "dram.page_cycles": 0}
        cycles = time_program(mesh_programs.replay(own), "wormhole-n150", gap)
        start = statistics.median(int(event["cycle"]) for event in own if event["event"] == "start")
        yield row["name"], (start + cycles) / int(row["cycles"]) - 1


def mapper(folder: Path) -> Errors:
    """the mapper's cycles over those of the hand-tuned schedule, both simulated"""
    for name, row in tuned_rows(folder):
        yield name, time_gemm(row, False)["cycles"] / time_gemm(row, True)["cycles"] - 1


def kernels(folder: Path) -> Errors:
    """TT-NN's small kernels on tensors in DRAM, under `vendor`"""
    for row in read(folder.parent / "silicon/tensix_kernels.csv"):
        chip = "wormhole-n150" if row["chip"] == "wormhole" else "blackhole-p150"
        with tempfile.TemporaryDirectory() as scratch:
            words = ttnn_workloads.kernel_words(row, Path(scratch))
            seconds = report("sim", *words, "--chip", chip, "--fusion=vendor")["seconds"]
        name = " ".join(row[key] for key in ("chip", "op", "shape"))
        yield name, 1e6 * seconds / float(row["measured_us"]) - 1


@functools.cache
def model_times(folder: Path, policy: str) -> list[tuple[Row, float]]:
    """The simulated milliseconds of a batch, or of a decoder's step."""
    times = []
    for row in read(folder.parent / "silicon/tensix_models.csv"):
        with tempfile.TemporaryDirectory() as scratch:
            words = ttnn_workloads.model_words(row, Path(scratch))
            result = report("sim", *words, "--chip", CARDS[row["chip"]], "--fusion", policy)
        times.append((row, 1e3 * result.get("token_seconds", result["seconds"])))
    return times


def models(folder: Path) -> Errors:
    """whole models and decoding, under `vendor`"""
    for row, ms in model_times(folder, "vendor"):
        yield f"{row['chip']} {row['model']}", ms / float(row["ms"]) - 1


def print_policies(folder: Path) -> None:
    print("\n| model | card | batch | measured, ms | `vendor` | error | `max` |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for (row, ms), (_, least) in zip(
        model_times(folder, "vendor"), model_times(folder, "max"), strict=True
    ):
        given = " | ".join(row[key] for key in ("model", "chip", "batch", "ms"))
        print(f"| {given} | {ms:.2f} | {ms / float(row['ms']) - 1:+.1%} | {least:.2f} |")


PARTS: list[Callable[[Path], Errors]] = [gemm, transfers, banks, runs, mapper, kernels, models]


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT.parent / "shared/reference/tensix"
    if not (folder / "gemm.csv").exists():
        print("skipped: Tenstorrent's measurements are not there; give their folder")
        return
    print("| what | cases | mean | median | lowest | highest |\n|---|--:|--:|--:|---|---|")
    parts = [part for part in PARTS if len(sys.argv) <= 2 or part.__name__ in sys.argv[2:]]
    for part in parts:
        errors = sorted(part(folder), key=lambda case: case[1])
        sizes = [abs(error) for _, error in errors]
        ends = " | ".join(f"{error:+.1%} ({name})" for name, error in (errors[0], errors[-1]))
        middle = f"{statistics.mean(sizes):.1%} | {statistics.median(sizes):.1%}"
        print(f"| {part.__doc__} | {len(errors)} | {middle} | {ends} |", flush=True)
    if models in parts:
        print_policies(folder)


if __name__ == "__main__":
    main()

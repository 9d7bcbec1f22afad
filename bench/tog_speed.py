"""Simulated cycles a second on the TOG of a GEMM, and its memory as the loops grow."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from support.commands import PROGRAM, command_times, peak_bytes

sys.path.append(str(Path(__file__).parents[1] / "tests/python"))
import tog_graphs

# The best of the rates recorded for TOGSim at commit e402d2d, on a busy 2-core x86-64 machine.
TOGSIM_CYCLES_PER_SECOND = 95_000


def command(folder: Path, m: int, k: int, n: int, block: int, is_async: bool) -> list[str]:
    graph = tog_graphs.model(tog_graphs.gemm(m, k, n, block, 128, is_async))
    words = [PROGRAM, "sim", *tog_graphs.save(folder, graph), "--json", "--threads", 1]
    return list(map(str, words))


def main() -> None:
    print(f"Baseline: TOGSim's recorded {TOGSIM_CYCLES_PER_SECOND:,} cycles a second")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for block, is_async in (128, False), (256, True), (512, True), (1024, True):
            words = command(folder, 4096, 4096, 4096, block, is_async)
            cycles = json.loads(subprocess.check_output(words))["cycles"]
            times = command_times(*words, repeats=5)
            print(
                f"4096-cubed, blocks of {block}, {'async' if is_async else 'sync'} loads: "
                f"{cycles:,} cycles in {times.wall * 1e3:.1f} ms, "
                f"{cycles / times.wall / TOGSIM_CYCLES_PER_SECOND:,.0f} times TOGSim's rate "
                f"({cycles / times.cpu / TOGSIM_CYCLES_PER_SECOND:,.0f} by CPU time)"
            )
        for m, k, n in (1024,) * 3, (4096,) * 3, (16384,) * 3, (512, 1 << 22, 512):
            peak = peak_bytes(*command(folder, m, k, n, 512, True))
            print(f"{m}x{k}x{n}: {peak / 2**20:.1f} MiB at the peak")


if __name__ == "__main__":
    main()

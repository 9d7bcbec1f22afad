"""Seeded random runs of `tilewright scalesim` and the scalesim package, compared byte by byte.

Usage: scalesim_equal.py [RUNS [FIRST_SEED]]
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

from support.scalesim_peer import CONV_HEADER, commands, config_text, peer_python


def random_row(rng: random.Random, kind: str, sparse: bool) -> str:
    pick = rng.randint
    if kind == "gemm":
        fields: list[object] = ["g", pick(2, 40), pick(1, 30), pick(1, 50)]
    else:
        depthwise, height, width = pick(0, 7) == 0, pick(1, 4), pick(1, 4)
        fields = ["DP" if depthwise else "c", height + pick(1, 9), width + pick(0, 9)]
        fields += [height, width, pick(1, 2 if depthwise else 8), pick(1, 24)]
        fields += [rng.choice((1, 1, 2, 3))]
    if sparse:
        block = pick(1, 5)
        fields.append(f"{pick(1, block)}:{block}")
    return "".join(f"{field}, " for field in fields) + "\n"


def random_run(seed: int) -> tuple[str, str, str]:
    rng = random.Random(seed)
    kind = rng.choice(("conv", "conv", "gemm"))
    sparse = rng.choice(("csr", "csc", "ellpack_block")) if seed % 4 == 3 else None
    dataflow = ("os", "ws", "is")[seed % 3]
    block = rng.choice((2, 4, 6, 8)) if seed % 8 == 7 else 0
    config = config_text(
        (block * rng.randint(1, 2) or rng.randint(1, 14), rng.randint(2, 14)),
        "ws" if block else dataflow,
        tuple(rng.choice((1, 1, 1, 2, 5)) for _ in range(3)),
        tuple(rng.randint(1, 12) for _ in range(3)) if rng.random() < 0.5 else None,
        sparse,
        block,
    )
    header = CONV_HEADER if kind == "conv" else "Layer, M, N, K,\n"
    return config, header + "".join(random_row(rng, kind, bool(sparse)) for _ in range(3)), kind


def contents(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.csv")}


def main() -> None:
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 24
    first = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    python, files, differing = peer_python(), 0, 0
    for seed in range(first, first + runs):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            ours, theirs = commands(folder, *random_run(seed), "Y")
            printed = [
                subprocess.run(command, capture_output=True, check=True).stdout
                for command in (ours, [str(python), *theirs])
            ]
            got, want = contents(folder / "ours"), contents(folder / "theirs")
        got["standard output"], want["standard output"] = printed
        wrong = sorted(name for name in got | want if got.get(name) != want.get(name))
        if wrong:
            print(f"seed {seed}: {', '.join(wrong)} differ")
        files, differing = files + len(want), differing + len(wrong)
    print(
        f"{runs} runs of 3 rows: {files - differing} of {files} reports, traces and outputs equal"
    )
    sys.exit(differing != 0)


if __name__ == "__main__":
    main()

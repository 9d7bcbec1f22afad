"""Checks that each folder of src/ includes only its own headers and those of earlier layers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = (
    "base",
    "tensor",
    "kernels",
    "graph",
    "plan",
    "nest",
    "chip",
    "tile",
    "sim",
    "shard",
    "map",
    "host",
    "targets",
    "formats",
    "models",
    "compat",
    "report",
    "snn",
    "train",
    "quantise",
    "serve",
    "explore",
    "driver",
    "api",
    "cli",
)
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^/">]+)/')


def may_use(layer: str, used: str) -> bool:
    if layer == "cli":  # a client like any other: it sees only include/tilewright
        return used == layer
    return LAYERS.index(used) <= LAYERS.index(layer)


def faults(root: Path) -> Iterator[str]:
    for path in sorted(root.rglob("*")):
        if path.suffix not in (".c", ".h", ".inc"):
            continue
        layer = path.relative_to(root).parts[0]
        if layer not in LAYERS:
            yield f"{path}: '{layer}' is not a layer"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            used = found[1] if (found := INCLUDE.match(line)) else ""
            if used == ".." or (used in LAYERS and not may_use(layer, used)):
                yield f"{path}:{number}: {layer} may not include from {used}"


if __name__ == "__main__":
    source = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "src"
    sys.exit("\n".join(faults(source)) or None)

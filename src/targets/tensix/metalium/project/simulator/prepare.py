"""Makes a private TT_METAL_HOME in which TT-Metalium 0.59.0 builds kernels that ttsim accepts.

Usage: prepare.py METALIUM_PREFIX FOLDER. The package is linked into FOLDER, and never changed.
"""

import os
import re
import shutil
import struct
import sys
from itertools import pairwise
from pathlib import Path

HOME = "libexec/tt-metalium"
LOAD, WRITABLE, PAGE = 1, 2, 4096

# What ttsim rejects in the package's sources: a file, a pattern in it, and what takes its place.
CHANGES = [
    *(
        (
            f"hw/ckernels/{chip}/metal/llk_api/llk_unpack_A_api.h",
            r"llk_unpack_dbg_feature_disable\(\);",
            "",
        )
        for chip in ("wormhole_b0", "blackhole")
    ),
    ("hw/firmware/src/idle_erisc.cc", r"operand < NUM_CIRCULAR_BUFFERS", "operand < 24"),
    (
        "third_party/tt_llk/tt_llk_blackhole/llk_lib/llk_math_eltwise_unary_datacopy.h",
        r"CLR_16, 0, 1",  # the mode of 32 bits
        "CLR_16, 1, 1",
    ),
]
# Each chip's description, and the name under which Metalium seeks a simulator's grid of cores.
CHIPS = {
    "wormhole": ("wormhole_b0_80_arch.yaml", "wormhole_b0_versim_1x1_arch.yaml"),
    "blackhole": ("blackhole_140_arch.yaml", "blackhole_simulation_1x2_arch.yaml"),
}


def replace(link: Path, contents: bytes) -> None:
    mode = link.stat().st_mode
    link.unlink()
    link.write_bytes(contents)
    link.chmod(mode)


def mend_program(path: Path) -> None:
    """conda-forge's compiler driver crashes, as a read-only segment covers a writable page."""
    image = bytearray(path.read_bytes())
    if image[:5] != b"\x7fELF\x02":
        return
    first, size, count = struct.unpack_from("<Q14xHH", image, 32)
    places = range(first, first + size * count, size)
    headers = [(at, *struct.unpack_from("<II8xQ16xQ", image, at)) for at in places]
    loads = [header for header in headers if header[1] == LOAD]
    for (_, _, flags, start, length), (at, _, next_flags, next_start, _) in pairwise(loads):
        if flags & ~next_flags & WRITABLE and (start + length - 1) // PAGE == next_start // PAGE:
            struct.pack_into("<I", image, at + 4, next_flags | WRITABLE)
            replace(path, image)


def link_package(prefix: Path, folder: Path) -> Path:
    """Returns the new home, whose compiler works."""
    home = folder / HOME
    shutil.copytree(prefix / HOME, home, copy_function=os.symlink)
    (folder / "lib").symlink_to(prefix / "lib")
    for path in (home / "runtime/sfpi/compiler").rglob("*"):
        if path.is_file() and os.access(path, os.X_OK):
            mend_program(path)
    return home


def adapt_to_ttsim(folder: Path) -> None:
    sources = folder / HOME / "tt_metal"
    for name, pattern, new in CHANGES:
        text, count = re.subn(pattern, new, (sources / name).read_text())
        if count != 1:
            sys.exit(f"{sources / name} is not that of TT-Metalium 0.59.0")
        replace(sources / name, text.encode())
    for chip, (description, simulated) in CHIPS.items():
        grid = sources / "core_descriptors" / simulated
        grid.unlink(missing_ok=True)
        grid.symlink_to(description)
        (folder / chip).mkdir()
        (folder / chip / "soc_descriptor.yaml").symlink_to(
            sources / "soc_descriptors" / description
        )
        (folder / chip / "run.sh").write_text("#!/bin/sh\n")  # Metalium starts it, to no purpose
        (folder / chip / "run.sh").chmod(0o755)


if __name__ == "__main__":
    prefix, folder = (Path(name).resolve() for name in sys.argv[1:])
    link_package(prefix, folder)
    adapt_to_ttsim(folder)

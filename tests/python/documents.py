"""The examples that the manual shows, and a place to try them."""

import os
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert found
    return found


def imitate_checkout(folder):
    """So that the examples find their files, and write none into the real one."""
    program = Path(os.environ.get("TILEWRIGHT", ROOT / "build/tilewright")).resolve()
    (folder / "build").symlink_to(program.parent)
    for name in ("examples", "chips"):
        (folder / name).symlink_to(ROOT / name)

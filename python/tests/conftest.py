"""The package's sources, over the library that is beside the program under test."""

import json
import os
import subprocess
from pathlib import Path

import pytest

PROGRAM = Path(os.environ.get("TILEWRIGHT", Path(__file__).parents[2] / "build/tilewright"))
os.environ["TILEWRIGHT_LIBRARY"] = str(PROGRAM.with_name("libtilewright.so").resolve())


@pytest.fixture
def command():
    """What the command line reports."""
    return lambda *args: json.loads(subprocess.check_output([PROGRAM, *map(str, args), "--json"]))

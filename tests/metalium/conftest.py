"""The end-to-end tests' fixtures, for the tests that need TT-Metalium."""

import runpy
from pathlib import Path

tilewright = runpy.run_path(str(Path(__file__).parents[1] / "python/conftest.py"))["tilewright"]

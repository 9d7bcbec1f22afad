"""A compiler and simulator for AI accelerators.

report = tilewright.simulate("resnet50", chip="tpu-v3-core")
print(report.cycles, report.layers)
"""

from tilewright import _library, spiking
from tilewright.actions import (
    check,
    chips,
    compare,
    compile,
    inspect,
    perform,
    run,
    simulate,
    sweep,
)
from tilewright.chip import Chip
from tilewright.errors import (
    BadInputError,
    CheckError,
    DoesNotFitError,
    Error,
    InternalError,
    ReportWarning,
    ResourceError,
    UnsupportedError,
    UsageError,
)
from tilewright.executable import Executable
from tilewright.report import Report
from tilewright.runner import Runner

__version__: str = _library.library.tw_version().decode()

__all__ = [
    "BadInputError",
    "CheckError",
    "Chip",
    "DoesNotFitError",
    "Error",
    "Executable",
    "InternalError",
    "Report",
    "ReportWarning",
    "ResourceError",
    "Runner",
    "UnsupportedError",
    "UsageError",
    "check",
    "chips",
    "compare",
    "compile",
    "inspect",
    "perform",
    "run",
    "simulate",
    "spiking",
    "sweep",
]

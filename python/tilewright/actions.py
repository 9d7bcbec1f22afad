"""The commands, as functions.

Options have their names of the command line, with underscores for dashes. A list repeats an option,
or is joined by commas for one that does not repeat. A dict gives NAME=VALUE pairs, and a flag takes
a bool.
"""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from tilewright._arrays import Arrays
from tilewright._job import Job, Model, Progress
from tilewright._options import Name
from tilewright.chip import Chip
from tilewright.errors import CheckError, UsageError
from tilewright.report import Report, announce


def perform(
    action: str,
    model: "Model | None" = None,
    inputs: Any = None,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Report:
    """Any command, such as "train" or "quantize".

    `inputs` is an array, or a dict of them by name. For a torch module it is the argument, a tuple
    of arguments or a dict of keyword arguments. Long actions call `progress(done, total, remark)`,
    and stop if it raises.
    """
    job = Job(action, model, inputs, options)
    report = announce(Report(job.perform(progress), job.folder), stacklevel=4)
    if report.failure:
        error = CheckError(report.failure)
        error.report = report
        raise error
    return report


def simulate(
    model: Model, inputs: Any = None, *, chip: Name | Chip, timeline: bool = True, **options: Any
) -> Report:
    """Compiles, verifies and times. The timeline is only for the HTML page and the trace."""
    return perform("sim", model, inputs, chip=chip, timeline=timeline, **options)


def run(
    model: Model, inputs: Any = None, *, chip: Name | Chip | None = None, **options: Any
) -> Arrays:
    """The outputs by name, computed on the host or through the chip's program."""
    return perform("run", model, inputs, chip=chip, **options).arrays


def check(model: Model, inputs: Any = None, *, chip: Name | Chip, **options: Any) -> Report:
    """Compares the chip's values with the host's, and raises CheckError if they differ too much."""
    return perform("check", model, inputs, chip=chip, **options)


def compile(model: Model, inputs: Any = None, *, emit: str, out: Name, **options: Any) -> Report:
    """Writes the compiled program into the folder `out`."""
    return perform("compile", model, inputs, emit=emit, out=out, **options)


def inspect(model: Model, inputs: Any = None, **options: Any) -> Report:
    """Lists inputs, outputs and operators."""
    return perform("inspect", model, inputs, **options)


def compare(model: Model, inputs: Any = None, *, chip: Iterable[Name], **options: Any) -> Report:
    """Simulates on each of the chips. The rows are the table `chips`."""
    names: Any = chip if isinstance(chip, str | os.PathLike) else list(chip)
    if isinstance(chip, Chip) or (isinstance(names, list) and Chip in map(type, names)):
        raise UsageError("compare takes names and files; write str(chip) to a file")
    return perform("compare", model, inputs, chip=names, **options)


def sweep(model: Model, inputs: Any = None, *, vary: Mapping[str, Any], **options: Any) -> Report:
    """Simulates each combination of `vary`'s lists or ranges. The rows are the table `points`."""
    return perform("sweep", model, inputs, vary=vary, **options)


def chips(name: Name | None = None, **options: Any) -> Report:
    """Lists the presets, or gives one as YAML under the key `text`."""
    return perform("chips", name, **options)

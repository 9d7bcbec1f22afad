"""A model that is compiled once, and then timed, run and printed."""

from ctypes import c_char_p
from typing import Any

from tilewright._job import Job, Model
from tilewright._library import Handle, call, library
from tilewright._options import Name
from tilewright.chip import Chip
from tilewright.report import Report, announce
from tilewright.runner import Callee

_EXACT, _TIMELINE = 1, 2


class Executable(Callee):
    """Takes the arguments of `run`, whose inputs here only give shapes.

    Call it as a `Runner`; the first call loads the weights. Threads may time it side by side.
    """

    def __init__(
        self, model: Model, inputs: Any = None, *, chip: Name | Chip | None = None, **options: Any
    ) -> None:
        super().__init__("tw_executable", Job("run", model, inputs, {"chip": chip, **options}))

    def time(
        self, chip: Name | Chip | None = None, *, exact: bool = False, timeline: bool = True
    ) -> Report:
        """As `simulate`. On another chip of its family it keeps its schedule, which must fit."""
        if chip is not None and not isinstance(chip, Chip):
            chip = Chip(chip)
        handle = Handle(
            library.tw_executable_time,
            library.tw_report_destroy,
            self._handle,
            None if chip is None else chip._handle,
            _EXACT * exact + _TIMELINE * timeline,
        )
        return announce(Report(handle, self._job.folder))

    def _print(self, function: Any, *arguments: int) -> str:
        text = c_char_p()
        with self._lock:
            call(function, self._handle, *arguments, text)
        return (text.value or b"").decode(errors="replace").replace(self._job.folder, "")

    @property
    def programs(self) -> list[str]:
        """The tile program of each launch."""
        launches = range(library.tw_executable_launches(self._handle))
        return [self._print(library.tw_executable_print, launch) for launch in launches]

    @property
    def tape(self) -> str:
        """The host's program."""
        return self._print(library.tw_executable_print_tape)

    def __str__(self) -> str:
        return "\n".join([self.tape, *self.programs])

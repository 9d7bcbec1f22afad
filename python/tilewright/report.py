"""What an action found."""

import html
import json
import os
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from ctypes import c_char_p, c_int
from functools import cached_property
from itertools import count, takewhile
from typing import TYPE_CHECKING, Any, Literal

from tilewright import _arrays
from tilewright._library import Handle, c_string, call, library
from tilewright._structures import Datum, Scalar
from tilewright.errors import ReportWarning

if TYPE_CHECKING:
    import pandas


def _is_table(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


class Report(Mapping[str, Any]):
    """The JSON object that the command prints.

    Its keys are also attributes, where a table is a pandas DataFrame: `report.cycles`,
    `report.layers`. In a notebook it shows as the HTML page.
    """

    def __init__(self, handle: Handle, temporary_folder: str) -> None:
        self._handle = handle
        self._folder = temporary_folder
        self._lock = threading.Lock()  # formatting allocates in the report

    def format(self, name: Literal["text", "json", "csv", "html", "trace"]) -> str:
        text = c_char_p()
        with self._lock:
            call(library.tw_report_format, self._handle, c_string(name), text)
        return (text.value or b"").decode(errors="replace").replace(self._folder, "")

    def _read(self, function: Callable[..., int], *place: Any) -> dict[str, Scalar]:
        values: dict[str, Scalar] = {}
        datum = Datum()
        for index in count():
            call(function, self._handle, *place, index, datum)
            if datum.key is None:
                break
            values[datum.key.decode(errors="replace")] = datum.scalar()
        return values

    @property
    def figures(self) -> dict[str, Scalar]:
        """The totals, at full precision. A nested key is dotted: "cycles_by_cause.dram"."""
        return self._read(library.tw_report_figure_at)

    def row(self, table: str, row: int | str) -> dict[str, Scalar]:
        """A row by its number, or by the text in its first column, such as a layer's name."""
        number = c_int()
        if isinstance(row, str):
            call(library.tw_report_find_row, self._handle, c_string(table), c_string(row), number)
        else:
            call(library.tw_report_rows, self._handle, c_string(table), number)
            number.value = range(number.value)[row]
        return self._read(library.tw_report_cell_at, c_string(table), number)

    def table(self, key: str) -> "pandas.DataFrame":
        """A nested key gives a dotted column, such as "cycles_by_cause.dram"."""
        import pandas  # slow to import, and `run` does without it

        return pandas.json_normalize(self[key])

    @property
    def tables(self) -> dict[str, "pandas.DataFrame"]:
        return {key: self.table(key) for key, value in self.items() if _is_table(value)}

    @cached_property
    def arrays(self) -> _arrays.Arrays:
        """The outputs of `run`, in the model's order."""
        views = _arrays.views(library.tw_report_output, self._handle)
        return {name: _arrays.copy_of(view) for name, view in views}

    @property
    def failure(self) -> str | None:
        """Why a check does not hold."""
        cause = library.tw_report_failure(self._handle)
        return cause.decode(errors="replace") if cause else None

    @property
    def warnings(self) -> list[str]:
        every = (library.tw_report_warning(self._handle, index) for index in count())
        return [os.fsdecode(text) for text in takewhile(bool, every)]

    @cached_property
    def _values(self) -> dict[str, Any]:
        return dict(json.loads(self.format("json")))

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self:
            raise AttributeError(f"the report has no '{key}'")
        return self.table(key) if _is_table(self[key]) else self[key]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        return self.format("text").rstrip("\n")

    def _repr_html_(self) -> str:
        """In a frame, so that the page's style and scripts stay apart from the notebook's."""
        return (
            '<iframe sandbox="allow-scripts" style="width: 100%; height: 50em; border: 0" '
            f'srcdoc="{html.escape(self.format("html"))}"></iframe>'
        )


def announce(report: Report, stacklevel: int = 3) -> Report:
    """Issues the report's warnings, as from the user's line."""
    for warning in report.warnings:
        warnings.warn(warning, ReportWarning, stacklevel=stacklevel)
    return report

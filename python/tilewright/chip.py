"""A chip's description."""

import warnings
from collections.abc import Iterator, Mapping
from ctypes import c_char_p
from itertools import count, takewhile
from typing import Any

from tilewright._library import Handle, c_string, library
from tilewright._options import Name, words
from tilewright._structures import Datum, Scalar
from tilewright.errors import ReportWarning


class Chip(Mapping[str, Scalar]):
    """A preset or a chip file, as a mapping with every key. `chip=` takes one.

    Quantities read in bytes, cycles, Hz, B/s, J, W, mm2 or nm, which `unit` names. They are set as
    in a file: `chip["dram.bandwidth"] = "200 GB/s"`.
    """

    def __init__(self, source: Name, set: Mapping[str, Any] | None = None) -> None:
        self._handle = Handle(library.tw_chip_load, library.tw_chip_destroy, c_string(source))
        if set:
            self.update(set)
        every = (library.tw_chip_warning(self._handle, index) for index in count())
        for warning in takewhile(bool, every):
            warnings.warn(warning.decode(errors="replace"), ReportWarning, stacklevel=2)

    def update(self, settings: Mapping[str, Any]) -> None:
        """Changes all of the keys, or none."""
        texts = [c_string(setting) for setting in words(settings, repeats=True)]
        row = (c_char_p * len(texts))(*texts)
        # A new handle, since another thread may be using the old one.
        self._handle = Handle(
            library.tw_chip_derive, library.tw_chip_destroy, self._handle, row, len(texts)
        )

    def replace(self, settings: Mapping[str, Any]) -> "Chip":
        """A changed copy."""
        changed = object.__new__(Chip)
        changed._handle = self._handle
        changed.update(settings)
        return changed

    def unit(self, key: str) -> str:
        return self._entries()[key.lower()][1]

    def _entries(self) -> dict[str, tuple[Scalar, str]]:
        handle, datum = self._handle, Datum()
        entries: dict[str, tuple[Scalar, str]] = {}
        for _ in takewhile(lambda index: library.tw_chip_get_at(handle, index, datum), count()):
            entries[datum.key.decode()] = (datum.scalar(), datum.unit.decode())
        return entries

    def __getitem__(self, key: str) -> Scalar:
        return self._entries()[key.lower()][0]

    def __setitem__(self, key: str, value: Any) -> None:
        self.update({key: value})

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries())

    def __len__(self) -> int:
        return len(self._entries())

    def __str__(self) -> str:
        """As a chip file."""
        return str(library.tw_chip_yaml(self._handle).decode(errors="replace"))

    def __repr__(self) -> str:
        return f"<Chip {self['name']}>"

"""From Python's values to the words of options."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

Name: TypeAlias = str | os.PathLike[str]


def _is_several(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _word(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return ",".join(map(_word, value)) if _is_several(value) else str(value)


def words(value: Any, repeats: bool) -> list[str]:
    """What would follow each use of the option on the command line."""
    if isinstance(value, Mapping):
        return [f"{key}={_word(item)}" for key, item in value.items()]
    if _is_several(value) and repeats:
        return [_word(item) for item in value]
    return [] if value is None else [_word(value)]

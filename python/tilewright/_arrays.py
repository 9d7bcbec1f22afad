"""Between NumPy's arrays and the library's."""

import ctypes
import os
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from tilewright import _structures, _torch
from tilewright._library import Handle, c_string
from tilewright.errors import BadInputError

Arrays = dict[str, NDArray[Any]]

# In the order of tw_dtype.
DTYPES: list[np.dtype[Any]] = [
    *map(np.dtype, ["float32", "float64", "float16", ml_dtypes.bfloat16, "bool"]),
    *(np.dtype(f"{sign}int{bits}") for bits in (8, 16, 32, 64) for sign in ("", "u")),
    np.dtype(ml_dtypes.float8_e4m3fn),
]


def lend(name: str | None, value: Any) -> _structures.Array:
    """A view that keeps its elements alive. Only what is not dense and native is copied."""
    array = np.asarray(_torch.to_numpy(value) if _torch.is_tensor(value) else value)
    dtype = array.dtype.newbyteorder("=")
    which = "the input" if name is None else f"input '{name}'"
    if dtype not in DTYPES:
        raise BadInputError(f"{which} has elements of type {array.dtype}, which no model takes")
    if array.ndim > _structures.MAX_RANK:
        raise BadInputError(f"{which} has rank {array.ndim}; the most is {_structures.MAX_RANK}")
    array = np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])
    view = _structures.Array(
        name=None if name is None else c_string(name),
        dtype=DTYPES.index(dtype),
        rank=array.ndim,
        dims=array.shape,
        data=array.ctypes.data,
    )
    view.owner = array
    return view


def views(describe: Callable[..., bool], handle: Handle) -> Iterator[tuple[str, _structures.Array]]:
    """Each array that a function such as tw_report_output describes, with its name."""
    for index in count():
        view = _structures.Array()
        if not describe(handle, index, view):
            return
        yield os.fsdecode(view.name or f"output_{index}"), view


def shape_of(view: _structures.Array) -> tuple[int, ...]:
    return tuple(view.dims[: view.rank])


def copy_of(view: _structures.Array) -> NDArray[Any]:
    array = np.empty(shape_of(view), DTYPES[view.dtype])
    if array.size:
        ctypes.memmove(array.ctypes.data, view.data, array.nbytes)
    return array

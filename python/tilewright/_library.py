"""The C library. ctypes releases the interpreter lock during every call."""

import ctypes
import os
import weakref
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from tilewright import errors
from tilewright._structures import Array, Connection, Datum, Error, Neuron, Option, Stimulus

ProgressFunction = ctypes.CFUNCTYPE(c_bool, c_void_p, c_int64, c_int64, c_char_p)

_NEW = POINTER(c_void_p)

# These return a status, and take an error after the parameters here.
FALLIBLE: dict[str, list[Any]] = {
    "tw_job_create": [c_char_p, _NEW],
    "tw_job_create_for_network": [c_void_p, _NEW],
    "tw_job_set": [c_void_p, c_char_p, c_char_p],
    "tw_job_set_input": [c_void_p, POINTER(Array)],
    "tw_perform": [c_void_p, c_char_p, _NEW],
    "tw_report_format": [c_void_p, c_char_p, POINTER(c_char_p)],
    "tw_report_figure_at": [c_void_p, c_int, POINTER(Datum)],
    "tw_report_rows": [c_void_p, c_char_p, POINTER(c_int)],
    "tw_report_find_row": [c_void_p, c_char_p, c_char_p, POINTER(c_int)],
    "tw_report_cell_at": [c_void_p, c_char_p, c_int, c_int, POINTER(Datum)],
    "tw_chip_load": [c_char_p, _NEW],
    "tw_chip_derive": [c_void_p, POINTER(c_char_p), c_int, _NEW],
    "tw_job_set_chip": [c_void_p, c_void_p],
    "tw_executable_create": [c_void_p, _NEW],
    "tw_executable_time": [c_void_p, c_void_p, ctypes.c_uint, _NEW],
    "tw_executable_run": [c_void_p, POINTER(Array), c_int],
    "tw_executable_print": [c_void_p, c_int, POINTER(c_char_p)],
    "tw_executable_print_tape": [c_void_p, POINTER(c_char_p)],
    "tw_runner_create": [c_void_p, _NEW],
    "tw_runner_run": [c_void_p, POINTER(Array), c_int],
    "tw_network_create": [c_char_p, c_int32, _NEW],
    "tw_network_read": [c_char_p, _NEW],
    "tw_network_add_population": [c_void_p, c_char_p, c_int32, POINTER(Neuron)],
    "tw_network_add_connection": [c_void_p, POINTER(Connection)],
    "tw_network_add_stimulus": [c_void_p, POINTER(Stimulus)],
    "tw_network_add_reward": [c_void_p, c_int32, c_int32],
    "tw_network_set_learning": [c_void_p, c_int, c_char_p, c_char_p],
    "tw_n1_device_create": [c_char_p, _NEW],
    "tw_n1_device_send": [c_void_p, c_char_p, c_size_t, _NEW, POINTER(c_size_t)],
}

# The result, and then the parameters.
INFALLIBLE: dict[str, list[Any]] = {
    "tw_version": [c_char_p],
    "tw_job_destroy": [None, c_void_p],
    "tw_job_set_progress": [None, c_void_p, ProgressFunction, c_void_p],
    "tw_action_option": [POINTER(Option), c_char_p, c_int, c_void_p],
    "tw_report_destroy": [None, c_void_p],
    "tw_report_failure": [c_char_p, c_void_p],
    "tw_report_warning": [c_char_p, c_void_p, c_int],
    "tw_report_output": [c_bool, c_void_p, c_int, POINTER(Array)],
    "tw_chip_destroy": [None, c_void_p],
    "tw_chip_get_at": [c_bool, c_void_p, c_int, POINTER(Datum)],
    "tw_chip_yaml": [c_char_p, c_void_p],
    "tw_chip_warning": [c_char_p, c_void_p, c_int],
    "tw_executable_destroy": [None, c_void_p],
    "tw_executable_input": [c_bool, c_void_p, c_int, POINTER(Array)],
    "tw_executable_output": [c_bool, c_void_p, c_int, POINTER(Array)],
    "tw_executable_launches": [c_int, c_void_p],
    "tw_runner_destroy": [None, c_void_p],
    "tw_runner_input": [c_bool, c_void_p, c_int, POINTER(Array)],
    "tw_runner_output": [c_bool, c_void_p, c_int, POINTER(Array)],
    "tw_neuron_defaults": [Neuron],
    "tw_network_destroy": [None, c_void_p],
    "tw_network_population": [c_bool, c_void_p, c_int, POINTER(c_char_p), POINTER(c_int32)],
    "tw_network_set_graded": [None, c_void_p, c_bool],
    "tw_n1_device_destroy": [None, c_void_p],
}

# In the order of tw_status, after TW_OK.
EXCEPTIONS = [
    errors.BadInputError,
    errors.UnsupportedError,
    errors.DoesNotFitError,
    errors.ResourceError,
    errors.InternalError,
    errors.UsageError,
    errors.Error,  # interrupted: Job.perform raises the cause in its place
]


def _load() -> ctypes.CDLL:
    own = Path(__file__).with_name("libtilewright.so")
    loaded = ctypes.CDLL(os.environ.get("TILEWRIGHT_LIBRARY", str(own)))
    for name, parameters in FALLIBLE.items():
        getattr(loaded, name).argtypes = [*parameters, POINTER(Error)]
    for name, (result, *parameters) in INFALLIBLE.items():
        getattr(loaded, name).restype = result
        getattr(loaded, name).argtypes = parameters
    return loaded


library = _load()


def call(function: Callable[..., int], *arguments: Any) -> None:
    """Calls one of FALLIBLE, and raises its error."""
    error = Error()
    if status := function(*arguments, error):
        raise EXCEPTIONS[status - 1](error.message.decode(errors="replace"))


def c_string(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise errors.BadInputError(f"{text!r} holds a null character")
    return encoded


class Handle:
    """An object of the library, which lives as long as this does."""

    def __init__(
        self, create: Callable[..., int], destroy: Callable[..., None], *arguments: Any
    ) -> None:
        self._as_parameter_ = c_void_p()
        # Not at exit, when another thread may still be using it.
        weakref.finalize(self, destroy, self._as_parameter_).atexit = False
        call(create, *arguments, self._as_parameter_)

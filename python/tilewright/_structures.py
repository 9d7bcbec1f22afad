"""The structures of include/tilewright."""

import ctypes
from ctypes import c_bool, c_char, c_char_p, c_double, c_int, c_int32, c_int64, c_uint64, c_void_p
from typing import Any, TypeAlias

from tilewright.errors import BadInputError

MAX_RANK = 8

Scalar: TypeAlias = bool | int | float | str | None


class Structure(ctypes.Structure):
    """Refuses an integer that does not fit its field, which ctypes would wrap around."""

    def __init__(self, **fields: Any) -> None:
        super().__init__(**fields)
        for name, value in fields.items():
            if hasattr(type(value), "__index__") and getattr(self, name) != value:
                raise BadInputError(f"{name} is out of range: {value}")


def _int32s(names: str) -> list[tuple[str, Any]]:
    return [(name, c_int32) for name in names.split()]


class Error(Structure):
    _fields_ = [("status", c_int), ("message", c_char * 2048)]


class Array(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("dtype", c_int),
        ("rank", c_int),
        ("dims", c_int64 * MAX_RANK),
        ("data", c_void_p),
    ]


class Datum(Structure):
    _fields_ = [
        ("key", c_char_p),
        ("unit", c_char_p),
        ("kind", c_int),
        ("integer", c_int64),
        ("number", c_double),
        ("text", c_char_p),
    ]

    def scalar(self) -> Scalar:
        text = (self.text or b"").decode(errors="replace")
        by_kind: list[Scalar] = [None, self.integer, self.number, text, bool(self.integer)]
        return by_kind[int(self.kind)]


class Option(Structure):
    _fields_ = [
        *((name, c_char_p) for name in ("name", "value", "help", "actions")),
        ("repeats", c_bool),
        ("letter", c_char),
    ]


class Neuron(Structure):
    _fields_ = [
        *_int32s("threshold leak resting refrac dend_threshold noise_config tau1 tau2"),
        *_int32s("decay_v decay_u bias"),
        ("reserved", c_int32 * 5),
    ]


class Connection(Structure):
    _fields_ = [
        ("source", c_char_p),
        ("target", c_char_p),
        ("topology", c_int),
        *_int32s("delay compartment"),
        ("format", c_int),
        ("synapses", c_void_p),
        ("synapse_count", c_int64),
        ("matrix", c_void_p),
        ("weight", c_int32),
        ("p", c_double),
        ("fan", c_int32),
        ("seed", c_uint64),
        ("reserved", c_int64 * 4),
    ]


class Stimulus(Structure):
    _fields_ = [
        ("population", c_char_p),
        *_int32s("step until every current"),
        ("neurons", c_void_p),
        ("neuron_count", c_int32),
        ("reserved", c_int64 * 4),
    ]

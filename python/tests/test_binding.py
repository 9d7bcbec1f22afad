"""The compiler judges whether Python's picture of the headers is true."""

import ctypes
import subprocess
from pathlib import Path
from typing import get_args

from tilewright import _arrays, _library, _structures, spiking

INCLUDE = Path(__file__).parents[2] / "include"


def compiles(*facts):
    headers = [f"#include <tilewright/{path.name}>" for path in INCLUDE.glob("tilewright/*.h")]
    source = "\n".join([*headers, *(f'_Static_assert({fact}, "{fact}");' for fact in facts)])
    subprocess.run(
        ["cc", "-fsyntax-only", f"-I{INCLUDE}", "-xc", "-"], input=source, text=True, check=True
    )


def test_structures_have_the_layout_of_the_headers():
    facts = []
    for structure in _structures.Structure.__subclasses__():
        name = f"tw_{structure.__name__.lower()}"
        facts.append(f"sizeof({name}) == {ctypes.sizeof(structure)}")
        for field, kind in structure._fields_:
            facts.append(f"offsetof({name}, {field}) == {getattr(structure, field).offset}")
            facts.append(f"sizeof((({name} *)0)->{field}) == {ctypes.sizeof(kind)}")
    assert facts
    compiles(*facts)


def test_enumerations_have_the_order_of_the_headers():
    short = {"bfloat": "BF", "float8_e4m3fn": "FP8", "float": "F", "uint": "U", "int": "I"}
    dtypes = [dtype.name for dtype in _arrays.DTYPES]
    for long, letters in short.items():
        dtypes = [name.replace(long, letters) for name in dtypes]
    statuses = {
        "BadInputError": "BAD_INPUT",
        "UnsupportedError": "UNSUPPORTED",
        "DoesNotFitError": "DOES_NOT_FIT",
        "ResourceError": "SYSTEM",
        "InternalError": "INTERNAL",
        "UsageError": "BAD_USAGE",
        "Error": "INTERRUPTED",
    }
    for names in (
        dtypes,
        ["OK", *(statuses[kind.__name__] for kind in _library.EXCEPTIONS)],
        [f"TOPOLOGY_{name}" for name in ("list", "matrix", *get_args(spiking.Topology))],
        [f"DATUM_{name}" for name in ("missing", "integer", "real", "text", "flag")],
        [f"ROW_{name}" for name in get_args(spiking.RowFormat)],
        [f"LEARN_{name}" for name in get_args(spiking.Learning)],
    ):
        compiles(*(f"TW_{name.upper()} == {index}" for index, name in enumerate(names)))

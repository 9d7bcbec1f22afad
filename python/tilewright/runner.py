"""A model that is compiled once and run many times."""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from tilewright import _arrays, _structures
from tilewright._job import Job, Model
from tilewright._library import call, library
from tilewright._options import Name
from tilewright.chip import Chip
from tilewright.errors import BadInputError


class Callee:
    """A handle that runs a model. `prefix` begins the names of its functions in the library."""

    def __init__(self, prefix: str, job: Job) -> None:
        create, destroy, inputs, self._outputs, self._run = (
            getattr(library, f"{prefix}_{verb}")
            for verb in ("create", "destroy", "input", "output", "run")
        )
        self._job = job
        self._handle = job.start(create, destroy)
        self._lock = threading.Lock()
        self.inputs: dict[str, tuple[np.dtype[Any], tuple[int, ...]]] = {
            name: (_arrays.DTYPES[view.dtype], _arrays.shape_of(view))
            for name, view in _arrays.views(inputs, self._handle)
        }

    def _by_name(self, arrays: tuple[Any, ...]) -> Mapping[str, Any]:
        if len(arrays) == 1 and isinstance(arrays[0], Mapping):
            if arrays[0].keys() != self.inputs.keys():
                raise BadInputError(f"the inputs are {list(self.inputs)}, not {list(arrays[0])}")
            return arrays[0]
        if len(arrays) != len(self.inputs):
            raise BadInputError(f"the model has {len(self.inputs)} inputs, not {len(arrays)}")
        return dict(zip(self.inputs, arrays, strict=True))

    def __call__(self, *arrays: Any) -> _arrays.Arrays:
        given = self._by_name(arrays)
        lent = [_arrays.lend(name, given[name]) for name in self.inputs]
        row = (_structures.Array * len(lent))(*lent)
        with self._lock:
            call(self._run, self._handle, row, len(lent))
            outputs = _arrays.views(self._outputs, self._handle)
            return {name: _arrays.copy_of(view) for name, view in outputs}


class Runner(Callee):
    """Takes the arguments of `run`, whose inputs here only give shapes.

    Call it with arrays in the order of `inputs`, or with a dict. Threads that share one take turns.
    """

    def __init__(
        self, model: Model, inputs: Any = None, *, chip: Name | Chip | None = None, **options: Any
    ) -> None:
        super().__init__("tw_runner", Job("run", model, inputs, {"chip": chip, **options}))

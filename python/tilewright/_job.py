"""From Python's models, inputs and options to a job of the library."""

import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tilewright import _arrays, _torch
from tilewright._library import Handle, ProgressFunction, c_string, call, library
from tilewright._options import Name, words
from tilewright.chip import Chip
from tilewright.errors import Error, UsageError
from tilewright.spiking import Network

if TYPE_CHECKING:
    import onnx
    import torch

Model: TypeAlias = "Name | onnx.ModelProto | torch.nn.Module | Network"
Progress: TypeAlias = Callable[[int, int, str], object]


@cache
def _repeating_options(action: str) -> set[str]:
    every = (library.tw_action_option(c_string(action), index, None) for index in count())
    return {option[0].name.decode() for option in takewhile(bool, every) if option[0].repeats}


def _is_onnx(model: object) -> bool:
    return "onnx" in sys.modules and isinstance(model, sys.modules["onnx"].ModelProto)


class Job(Handle):
    """Keeps alive whatever the library borrows: the network, the model's file and the inputs."""

    def __init__(
        self, action: str, model: "Model | None", inputs: Any, options: Mapping[str, Any]
    ) -> None:
        self.action = action
        self.model: Any = model
        self.folder = ""  # of a temporary file, which is no part of the model's name
        if _torch.is_module(model):
            inputs = _torch.export(model, inputs, self._use_file(type(model).__name__))
        elif _is_onnx(model):
            proto: Any = model
            sys.modules["onnx"].save(proto, self._use_file(proto.graph.name))
        self._create()
        self._set_inputs(inputs)
        self._set_options(dict(options))

    def _set_options(self, options: dict[str, Any]) -> None:
        if isinstance(options.get("chip"), Chip):  # first, so that `set` adds to its settings
            call(library.tw_job_set_chip, self, options.pop("chip")._handle)
        for keyword, value in options.items():
            name = keyword.removesuffix("_").replace("_", "-")  # as in from_
            for word in words(value, name in _repeating_options(self.action)):
                call(library.tw_job_set, self, c_string(name), c_string(word))

    def _use_file(self, name: str) -> Path:
        folder, owner = tempfile.mkdtemp(prefix="tilewright-"), os.getpid()
        # A forked child must not remove its parent's file.
        weakref.finalize(self, lambda: shutil.rmtree(folder) if os.getpid() == owner else None)
        self.folder = folder + os.sep
        self.model = path = Path(folder, re.sub(r"\W", "_", name[:50] or "model") + ".onnx")
        return path

    def _create(self) -> None:
        subject: Any
        if isinstance(self.model, Network):
            create, subject = library.tw_job_create_for_network, self.model
        elif isinstance(self.model, str | os.PathLike | None):
            create, subject = library.tw_job_create, self.model
            subject = None if subject is None else c_string(subject)
        else:
            raise TypeError(
                "a model is a name, a path, an onnx.ModelProto, a torch.nn.Module or a Network, "
                f"not {type(self.model).__name__}"
            )
        super().__init__(create, library.tw_job_destroy, subject)

    def _set_inputs(self, inputs: Any) -> None:
        if isinstance(inputs, tuple):
            raise UsageError("several inputs need their names: pass a dict")
        if not isinstance(inputs, Mapping):
            inputs = {} if inputs is None else {None: inputs}
        self.inputs = [_arrays.lend(name, value) for name, value in inputs.items()]
        for view in self.inputs:
            call(library.tw_job_set_input, self, view)

    def start(self, create: Callable[..., int], destroy: Callable[..., None], *more: Any) -> Handle:
        """A report, a runner or an executable."""
        try:
            return Handle(create, destroy, self, *more)
        except Error as error:
            error.args = (str(error).replace(self.folder, ""),)
            raise

    def perform(self, progress: Progress | None) -> Handle:
        """On a thread of its own, so that this one is free to hear Ctrl-C and stop it in order."""
        raised: list[BaseException] = []

        def go_on(_context: int, done: int, total: int, remark: bytes | None) -> bool:
            try:
                if progress and not raised:
                    progress(done, total, (remark or b"").decode(errors="replace"))
            except BaseException as error:
                raised.append(error)
            return not raised

        def work() -> Handle:
            callback = ProgressFunction(go_on)
            library.tw_job_set_progress(self, callback, None)
            return self.start(library.tw_perform, library.tw_report_destroy, c_string(self.action))

        with ThreadPoolExecutor(1) as thread:
            try:
                outcome = thread.submit(work)
                wait([outcome])
            except BaseException as error:
                raised.append(error)
        if raised:
            raise raised[0]
        return outcome.result()

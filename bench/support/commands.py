"""Timing the program from outside, and a ResNet-50 file that ONNX Runtime can run too."""

import os
import resource
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper

PROGRAM = os.environ.get("TILEWRIGHT", str(Path(__file__).parents[2] / "build/tilewright"))


class Times(NamedTuple):
    wall: float
    cpu: float


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def median_times(work: Callable[[], object], repeats: int) -> Times:
    """After one warm-up."""
    samples = []
    for _ in range(repeats + 1):
        wall, cpu = time.perf_counter(), cpu_seconds()
        work()
        samples.append(Times(time.perf_counter() - wall, cpu_seconds() - cpu))
    return Times(*map(statistics.median, zip(*samples[1:], strict=True)))


def command_times(*words: object, repeats: int = 9) -> Times:
    command = list(map(str, words))
    return median_times(
        lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL), repeats
    )


def peak_bytes(*words: object) -> int:
    """Through GNU time, because a child of Python starts with Python's own peak."""
    command = ["time", "-f", "%M", *map(str, words)]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    return 1024 * int(done.stderr.split()[-1])


def save_resnet50(folder: Path) -> Path:
    """The onnx package's ResNet-50, with seeded weights where it has only their shapes."""
    model = onnx.load(Path(onnx.__file__).parent / "backend/test/data/light/light_resnet50.onnx")
    graph, rng = model.graph, np.random.default_rng(0)
    stored = {tensor.name: tensor for tensor in graph.initializer}
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        shape = numpy_helper.to_array(stored.pop(node.input[0]))
        values = rng.normal(0, shape[1:].prod() ** -0.5, shape)
        values = values if len(shape) > 1 else rng.uniform(0.5, 1, shape)
        stored[node.output[0]] = numpy_helper.from_array(values.astype(np.float32), node.output[0])
        graph.node.remove(node)
    had_values = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in had_values]
    graph = onnx.helper.make_graph(graph.node, "resnet50", inputs, graph.output, [*stored.values()])
    path = folder / "resnet50.onnx"
    onnx.save(onnx.helper.make_model(graph, opset_imports=model.opset_import, ir_version=7), path)
    return path

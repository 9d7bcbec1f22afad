"""Comparing a QDQ model with ONNX Runtime a layer at a time. End to end, one value that rounds
the other way moves many later ones, which hides whether the arithmetic is right."""

import numpy as np
import onnx
from onnx import numpy_helper
from onnx_graphs import declare, oracle


def with_outputs(path, names):
    model = onnx.load(path)
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return model


def assert_only_ties_differ(tilewright, path, inputs, folder, *flags):
    """Given ONNX Runtime's 8-bit inputs, each layer gives its 8-bit outputs, but for near ties."""
    graph = onnx.load(path).graph
    stored = {t.name: t for t in graph.initializer}
    steps = [node for node in graph.node if node.op_type == "QuantizeLinear"]
    rounded = [node.output[0] for node in steps]
    names = rounded + sorted({node.input[0] for node in steps} - inputs.keys())
    onnx.save(with_outputs(path, names), folder / "whole.onnx")
    theirs = inputs | dict(zip(names, oracle(folder / "whole.onnx", inputs), strict=True))

    cut, given = with_outputs(path, rounded), dict(inputs)
    for node in cut.graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in rounded:
            given[f"{node.input[0]}.given"] = theirs[node.input[0]]
            node.input[0] += ".given"
    cut.graph.input.extend(declare(name, given[name]) for name in given if name not in inputs)
    onnx.save(cut, folder / "cut.onnx")
    ours, _ = tilewright.run(folder / "cut.onnx", given, *flags)

    assert steps
    for node, got in zip(steps, ours, strict=True):
        difference = got.astype(int) - theirs[node.output[0]]
        exact = theirs[node.input[0]].astype("f8") / numpy_helper.to_array(stored[node.input[1]])
        assert np.abs(difference).max() <= 1, node.output[0]
        assert (np.abs(exact % 1 - 0.5)[difference != 0] < 2e-4).all(), node.output[0]

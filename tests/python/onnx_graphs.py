"""Small ONNX graphs for the import tests, and their comparison with ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

MICROSOFT = "com.microsoft"


def declare(name, value):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape
    )


class Graph:
    """Operands of `op` are names, arrays that become initializers, or None for one left out."""

    def __init__(self, seed=0, prefix="v"):
        self.rng, self.prefix = np.random.default_rng(seed), prefix
        self.nodes, self.initializers, self.inputs, self.names = [], [], {}, 0

    def name(self):
        self.names += 1
        return f"{self.prefix}{self.names}"

    def normal(self, *shape):
        return self.rng.standard_normal(shape, np.float32)

    def integers(self, dtype, *shape):
        limits = np.iinfo(dtype)
        return self.rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def given(self, value):
        name = self.name()
        self.inputs[name] = np.asarray(value)
        return name

    def input(self, *shape):
        return self.given(self.normal(*shape))

    def operand(self, value):
        if value is None or isinstance(value, str):
            return value or ""
        self.initializers.append(numpy_helper.from_array(np.asarray(value), self.name()))
        return self.initializers[-1].name

    def op(self, kind, *operands, outputs=1, domain="", **attributes):
        names = [self.name() for _ in range(outputs)]
        inputs = [self.operand(value) for value in operands]
        self.nodes.append(helper.make_node(kind, inputs, names, domain=domain, **attributes))
        return names[0] if outputs == 1 else names

    def graph(self, outputs):
        inputs = [declare(name, value) for name, value in self.inputs.items()]
        names = [outputs] if isinstance(outputs, str) else outputs
        results = [onnx.ValueInfoProto(name=name) for name in names]
        return helper.make_graph(self.nodes, self.prefix, inputs, results, self.initializers)

    def model(self, outputs, opset=21, functions=()):
        opsets = [helper.make_opsetid(domain, 1) for domain in (MICROSOFT, "local")]
        return helper.make_model(
            self.graph(outputs),
            opset_imports=[helper.make_opsetid("", opset), *opsets],
            functions=functions,
            ir_version=10,
        )


def oracle(path, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options).run(None, inputs)


def saved(tilewright, model):
    path = tilewright.scratch / "model.onnx"
    onnx.save(model, path)
    return path


def assert_matches(tilewright, graph, outputs, *flags, steps=0, **options):
    """Integers may differ by `steps`. Returns the report of the run."""
    path = saved(tilewright, graph.model(outputs, **options))
    got, report = tilewright.run(path, graph.inputs, *flags)
    for ours, theirs in zip(got, oracle(path, graph.inputs), strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        is_float = theirs.dtype.kind == "f"
        slack = 2e-5 * np.abs(theirs).max(initial=1) if is_float else steps
        np.testing.assert_allclose(ours.astype(float), theirs, rtol=0, atol=slack)
    return report

"""Seeded random ONNX models and chips, and ONNX Runtime as the judge of their values."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


class Network:
    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.weights, self.inputs, self.feed = [], [], [], {}

    def choose(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def size(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def input(self, name, value, shape=None):
        element = helper.np_dtype_to_tensor_dtype(value.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, element, shape or value.shape))
        self.feed[name] = value
        return name

    def normal(self, *shape, scale=1.0):
        return (self.rng.standard_normal(shape) * scale).astype(np.float32)

    def fixed(self, value):
        self.weights.append(numpy_helper.from_array(np.asarray(value), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def add(self, kind, *operands, name=None, **attributes):
        name = name or f"{kind.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, operands, [f"{name}.out"], name, **attributes))
        return f"{name}.out"

    def dense(self, x, width, to):
        product = self.add("MatMul", x, self.fixed(self.normal(width, to, scale=width**-0.5)))
        return self.add("Add", product, self.fixed(self.normal(to, scale=0.1)))

    def conv(self, x, channels, to, taps, group=1, dilation=1, stride=1):
        kernel = self.normal(to, channels // group, *taps)
        kernel /= np.sqrt(kernel[0].size)
        reach = [dilation * (t - 1) for t in taps]
        pads = [r // 2 for r in reach] + [r - r // 2 for r in reach]
        shape = {"pads": pads, "group": group, "dilations": [dilation] * 2, "strides": [stride] * 2}
        return self.add("Conv", x, self.fixed(kernel), self.fixed(self.normal(to)), **shape)

    def save(self, path, *outputs):
        results = [helper.make_tensor_value_info(o, onnx.TensorProto.FLOAT, None) for o in outputs]
        graph = helper.make_graph(self.nodes, path.stem, self.inputs, results, self.weights)
        opsets = [helper.make_opsetid("", 20)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)
        return path


def perceptron(path, first_name="first", rows=6):
    net = Network()
    x = net.input("x", net.normal(6, 40), [rows, 40])
    x = net.add("MatMul", x, net.fixed(net.normal(40, 24)), name=first_name)
    x = net.add("Tanh", x, name="squash")
    x = net.add("MatMul", x, net.fixed(net.normal(24, 10)), name="second")
    return net.save(path, x), net.feed


def vision_block(net, x, channels):
    taps = (net.choose(1, 3, 5), net.choose(1, 2, 3))
    style = net.choose("residual", "separable", "branches", "shrink")
    if style == "residual":
        y = net.add("Relu", net.conv(x, channels, channels, taps, dilation=net.choose(1, 2)))
        statistics = [net.fixed(np.abs(net.normal(channels)) + 0.5) for _ in range(4)]
        return net.add("Add", x, net.add("BatchNormalization", y, *statistics)), channels
    to = 2 * net.size(2, 20)
    if style == "separable":
        y = net.add("HardSwish", net.conv(x, channels, channels, taps, group=channels))
        return net.conv(y, channels, to, (1, 1)), to
    if style == "branches":
        pool = net.add(net.choose("MaxPool", "AveragePool"), x, kernel_shape=[3, 3], pads=[1] * 4)
        return net.add("Concat", pool, net.conv(x, channels, to, taps), axis=1), channels + to
    return net.add("LeakyRelu", net.conv(x, channels, to, taps, group=2, stride=2)), to


def random_cnn(path, seed):
    net = Network(seed)
    image = net.normal(net.size(1, 2), 3, net.size(9, 30), net.size(9, 30))
    channels = 2 * net.size(2, 12)
    x = net.conv(net.input("image", image), 3, channels, (3, 3))
    for _ in range(net.size(2, 4)):
        x, channels = vision_block(net, x, channels)
    logits = net.dense(net.add("Flatten", net.add("GlobalAveragePool", x)), channels, 7)
    return net.save(path, net.add("Softmax", logits), x), net.feed


def random_transformer(path, seed):
    net = Network(seed)
    batch, length, heads, depth = net.size(1, 2), net.size(3, 50), net.size(1, 4), net.size(4, 24)
    width = heads * depth
    tokens = net.input("tokens", net.rng.integers(0, 90, (batch, length)))
    x = net.add("Gather", net.fixed(net.normal(90, width)), tokens)

    def normalise(value):
        scale, shift = 1 + net.normal(width, scale=0.1), net.normal(width, scale=0.1)
        return net.add("LayerNormalization", value, net.fixed(scale), net.fixed(shift))

    def by_head(value, order):
        shape = net.fixed([batch, length, heads, depth])
        return net.add(
            "Transpose", net.add("Reshape", net.dense(value, width, width), shape), perm=order
        )

    for _ in range(net.size(1, 2)):
        y = normalise(x)
        scores = net.add("MatMul", by_head(y, [0, 2, 1, 3]), by_head(y, [0, 2, 3, 1]))
        scores = net.add("Mul", scores, net.fixed(np.float32(depth**-0.5)))
        if net.choose(False, True):
            causal = np.triu(np.full((length, length), -1e4, np.float32), 1)
            scores = net.add("Add", scores, net.fixed(causal))
        y = net.add("MatMul", net.add("Softmax", scores), by_head(y, [0, 2, 1, 3]))
        y = net.add("Transpose", y, perm=[0, 2, 1, 3])
        x = net.add("Add", x, net.add("Reshape", y, net.fixed([batch, length, width])))
        inner = net.size(8, 150)
        y = net.add(net.choose("Gelu", "Relu", "Sigmoid"), net.dense(normalise(x), width, inner))
        x = net.add("Add", x, net.dense(y, inner, width))
    return net.save(path, x), net.feed


def random_model(path, seed):
    return (random_cnn, random_transformer)[seed % 2](path, seed)


def random_chip(seed):
    choose = Network(seed + 1000).choose
    keys = {
        "cores": choose(1, 2, 5, 16),
        "matrix.count": choose(1, 2),
        "matrix.rows": choose(4, 20, 64, 256),
        "matrix.cols": choose(4, 48, 128),
        "matrix.dataflow": choose("ws", "os", "is"),
        "vector.lanes": choose(4, 128),
        "scratchpad.size": choose("64 KiB", "300 KiB", "8 MiB"),
    }
    return ["--chip", "tpu-v3-core", *(f"--set={key}={value}" for key, value in keys.items())]


def reference(path, feed):
    return onnxruntime.InferenceSession(path).run(None, feed)


def assert_close(outputs, expected, share=2e-4):
    assert len(outputs) == len(expected)
    for got, want in zip(outputs, expected, strict=True):
        assert got.shape == want.shape
        np.testing.assert_allclose(got, want, rtol=0, atol=share * np.abs(want).max())

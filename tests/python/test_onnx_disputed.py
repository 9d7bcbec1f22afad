"""Where ONNX's text or node tests differ from ONNX Runtime and PyTorch, we follow those two."""

import itertools

from onnx_graphs import Graph, assert_matches


def test_transposed_convolution_of_the_same_size(tilewright):
    g, outputs = Graph(), []
    x = g.input(1, 2, 3)
    for rule, taps, stride, extra, dilation in itertools.product(
        ("SAME_UPPER", "SAME_LOWER"), (1, 2, 3), (2, 4), (0, 1), (1, 2)
    ):
        sizes = {"strides": [stride], "output_padding": [extra], "dilations": [dilation]}
        outputs.append(g.op("ConvTranspose", x, g.normal(2, 2, taps), auto_pad=rule, **sizes))
    assert_matches(tilewright, g, outputs)

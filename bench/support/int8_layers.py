"""Chains of int8 convolutions as ONNX files, stored channels-last. Their weights are fills."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import onnx
import onnx.parser


class Layer(NamedTuple):
    inputs: int
    outputs: int
    window: int = 1
    stride: int = 1
    padding: int = 0
    groups: int = 1


def save_chain(path: Path, height: int, width: int, layers: Sequence[Layer]) -> Path:
    """For one image of that size."""
    body = "s = Constant<value_float = 0.5>() z = Constant<value = int8 {0}>() "
    body += "t0 = Transpose<perm = [0,3,1,2]>(x) "
    for i, layer in enumerate(layers):
        shape = [layer.outputs, layer.inputs // layer.groups, layer.window, layer.window]
        body += f"""shape{i} = Constant<value_ints = {shape}>()
            w{i} = ConstantOfShape<value = int8[1] {{1}}>(shape{i})
            t{i + 1} = QLinearConv<strides = {[layer.stride] * 2}, pads = {[layer.padding] * 4},
                group = {layer.groups}>(t{i}, s, z, w{i}, s, z, s, z) """
    text = f"""<ir_version: 9, opset_import: ["" : 20]>
        g (int8[1,{height},{width},{layers[0].inputs}] x) => (int8[] y) {{
            {body} y = Transpose<perm = [0,2,3,1]>(t{len(layers)}) }}"""
    onnx.save(onnx.parser.parse_model(text), path)
    return path

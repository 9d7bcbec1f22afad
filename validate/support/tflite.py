"""A chain of int8 convolutions as a TensorFlow Lite file, through the schema that Vela ships."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from support.int8_layers import Layer

INT32, INT8 = 2, 9
# The operator's code, and the name and number of its options.
OPERATORS = [(3, "Conv2DOptions", 1), (4, "DepthwiseConv2DOptions", 2)]


class Writer:
    def __init__(self) -> None:
        self.builder = flatbuffers.Builder()
        self.tensors: list[int] = []
        self.buffers = [self.table("Buffer")]

    def table(self, kind: str, **fields: Any) -> int:
        schema = import_module(f"ethosu.vela.tflite.{kind}")
        getattr(schema, f"{kind}Start")(self.builder)
        for name, value in fields.items():
            getattr(schema, f"{kind}Add{name}")(self.builder, value)
        return int(getattr(schema, f"{kind}End")(self.builder))

    def numbers(self, values: Any, dtype: Any = np.int32) -> int:
        return int(self.builder.CreateNumpyVector(np.asarray(values, dtype)))

    def tables(self, offsets: Sequence[int]) -> int:
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return int(self.builder.EndVector())

    def tensor(self, shape: Sequence[int], scale: float, data: Any = None) -> int:
        if data is not None:
            content = self.numbers(np.frombuffer(data.tobytes(), np.uint8), np.uint8)
            self.buffers.append(self.table("Buffer", Data=content))
        scales, zeros = self.numbers([scale], np.float32), self.numbers([0], np.int64)
        tensor = self.table(
            "Tensor",
            Name=self.builder.CreateString(f"t{len(self.tensors)}"),
            Shape=self.numbers(shape),
            Type=INT32 if len(shape) == 1 else INT8,
            Buffer=0 if data is None else len(self.buffers) - 1,
            Quantization=self.table("QuantizationParameters", Scale=scales, ZeroPoint=zeros),
        )
        self.tensors.append(tensor)
        return len(self.tensors) - 1


def save_chain(path: Path, side: int, layers: Sequence[Layer]) -> Path:
    """The weights are random, so that Vela's compression gains nothing."""
    w, random, operators = Writer(), np.random.default_rng(0), []
    value = w.tensor([1, side, side, layers[0].inputs], 0.5)
    for layer in layers:
        is_depthwise, side = layer.groups > 1, -(-side // layer.stride)
        ends = (1, layer.outputs) if is_depthwise else (layer.outputs, layer.inputs)
        shape = [ends[0], layer.window, layer.window, ends[1]]
        weights = w.tensor(shape, 0.01, random.integers(-127, 128, shape, np.int8))
        bias = w.tensor([layer.outputs], 0.005, random.integers(-99, 99, layer.outputs, np.int32))
        inputs, value = [value, weights, bias], w.tensor([1, side, side, layer.outputs], 0.5)
        _, kind, number = OPERATORS[is_depthwise]
        options = {"StrideH": layer.stride, "StrideW": layer.stride}
        operator = w.table(
            "Operator",
            OpcodeIndex=int(is_depthwise),
            Inputs=w.numbers(inputs),
            Outputs=w.numbers([value]),
            BuiltinOptionsType=number,
            BuiltinOptions=w.table(
                kind, **options, **{"DepthMultiplier": 1} if is_depthwise else {}
            ),
        )
        operators.append(operator)
    graph = w.table(
        "SubGraph",
        Name=w.builder.CreateString("main"),
        Tensors=w.tables(w.tensors),
        Inputs=w.numbers([0]),
        Outputs=w.numbers([value]),
        Operators=w.tables(operators),
    )
    codes = [
        w.table("OperatorCode", DeprecatedBuiltinCode=code, BuiltinCode=code)
        for code, _, _ in OPERATORS
    ]
    model = w.table(
        "Model",
        Version=3,
        OperatorCodes=w.tables(codes),
        Subgraphs=w.tables([graph]),
        Buffers=w.tables(w.buffers),
    )
    w.builder.Finish(model, b"TFL3")
    path.write_bytes(w.builder.Output())
    return path

"""PyTorch's modules and tensors. Whoever holds one has imported torch, so we need not."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilewright.errors import UnsupportedError, UsageError


def is_module(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def is_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def to_numpy(tensor: Any) -> NDArray[Any]:
    """By way of the bytes, because torch converts neither bfloat16 nor float8."""
    flat = tensor.detach().cpu().contiguous().flatten()
    elements = flat.view(sys.modules["torch"].uint8).numpy()
    return np.reshape(elements.view(str(tensor.dtype).removeprefix("torch.")), tuple(tensor.shape))


def _argument(value: Any) -> Any:
    return sys.modules["torch"].tensor(value) if isinstance(value, np.ndarray) else value


def _tensors_in(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in _tensors_in(item)]
    return [value] if is_tensor(value) else []


def _on_meta(value: Any) -> Any:
    return sys.modules["torch"].utils._pytree.tree_map(
        lambda leaf: leaf.to("meta") if is_tensor(leaf) else leaf, value
    )


def _save_shapes(program: Any, path: Path) -> None:
    """A weight on the meta device becomes an initializer with no bytes."""
    weights = program.model.graph.initializers
    absent = [
        weights.pop(name)
        for name, weight in list(weights.items())
        if getattr(getattr(weight.const_value, "raw", None), "is_meta", False)
    ]
    model = program.model_proto
    for weight in absent:
        model.graph.initializer.add(name=weight.name, data_type=weight.dtype, dims=weight.shape)
    path.write_bytes(model.SerializeToString())


def export(module: Any, inputs: Any, path: Path) -> dict[str, Any]:
    """Writes the module, in evaluation mode, as ONNX. Returns its inputs with values, by name."""
    name = type(module).__name__
    if inputs is None:
        raise UsageError(f"{name} is a torch module, so it needs example inputs")
    positional: tuple[Any, ...] = ()
    keywords = {}
    if isinstance(inputs, Mapping):
        keywords = {key: _argument(value) for key, value in inputs.items()}
    else:
        positional = tuple(map(_argument, inputs if isinstance(inputs, tuple) else [inputs]))

    given = _tensors_in([positional, keywords])
    is_meta = any(weight.is_meta for weight in (*module.parameters(), *module.buffers()))
    if is_meta:
        positional, keywords = _on_meta((positional, keywords))

    onnx = sys.modules["torch"].onnx
    modes = [(part, part.training) for part in module.modules()]
    try:
        program = onnx.export(  # Its optimiser reads weights.
            module.eval(),
            positional,
            kwargs=keywords,
            dynamo=True,
            verbose=False,
            optimize=not is_meta,
        )
    except onnx.OnnxExporterError as error:
        raise UnsupportedError(f"torch cannot export {name}: {error}") from error
    finally:
        for part, training in modes:
            part.training = training
    if is_meta:
        _save_shapes(program, path)
    else:
        program.save(path)
    names = [value.name for value in program.model.graph.inputs]
    return {name: value for name, value in zip(names, given, strict=True) if not value.is_meta}

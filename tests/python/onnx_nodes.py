"""ONNX's own node tests: each passes, or is refused for a reason listed here."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

CASES = Path(onnx.__file__).parent / "backend/test/data/node"
LACKING = re.compile("BitCast|Det|ImageDecoder|MelWeightMatrix|TfIdfVectorizer")
# The first is random. The others contradict PyTorch and ONNX Runtime, which we follow.
LEFT_OUT = re.compile(
    "training_dropout|maxunpool_export_with_output_shape|downsample_scales_.*_align_corners"
)
PLAIN_TYPES = {
    getattr(TensorProto, name)
    for name in ("FLOAT", "FLOAT16", "DOUBLE", "BOOL")
    + tuple(f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64))
}


def is_plain(model):
    """Whether it is deterministic, in ONNX's own domain and on tensors that NumPy has."""
    values = (*model.graph.input, *model.graph.output)
    return all(value.type.tensor_type.elem_type in PLAIN_TYPES for value in values) and not any(
        node.domain not in ("", "ai.onnx") or node.op_type.startswith(("Random", "Bernoulli"))
        for node in model.graph.node
    )


def passes(tilewright, case, model, out, flags):
    data = case / "test_data_set_0"
    inputs = [f"--input={v.name}={data}/input_{k}.pb" for k, v in enumerate(model.graph.input)]
    done = tilewright.attempt("run", case / "model.onnx", *inputs, *flags, "--out", out)
    if done.returncode:
        cause = done.stderr.partition("model.onnx")[2]
        assert done.returncode == 1 and LACKING.search(cause), f"{case.name}: {done.stderr}"
        return False
    for k in range(len(model.graph.output)):
        got = np.load(out / f"output_{k}.npy")
        want = numpy_helper.to_array(onnx.load_tensor(data / f"output_{k}.pb"))
        assert (got.dtype, got.shape) == (want.dtype, want.shape), case.name
        if want.dtype.kind == "f":
            relative, absolute = (1e-2, 1e-3) if want.dtype == np.float16 else (1e-3, 1e-5)
            assert np.allclose(got, want, relative, absolute, equal_nan=True), case.name
        else:
            assert np.array_equal(got, want), case.name
    return True


def assert_conforms(tilewright, folder, *flags, every=1):
    if not CASES.is_dir():
        pytest.skip("this onnx package has no node tests")
    results = []
    for case in sorted(CASES.iterdir())[::every]:
        model = onnx.load(case / "model.onnx")
        if is_plain(model) and not LEFT_OUT.search(case.name):
            results.append(passes(tilewright, case, model, folder / case.name, flags))
    print(f"{sum(results)} of {len(results)} node tests pass")
    assert sum(results) >= 0.98 * len(results) > 0

"""Arrays in and out, against ONNX Runtime and NumPy."""

from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
import tilewright
from networks import perceptron
from onnx import helper


def transposer(dtype, shape):
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    x, y = (
        helper.make_tensor_value_info(*port) for port in [("x", kind, shape), ("y", kind, None)]
    )
    graph = helper.make_graph([helper.make_node("Transpose", ["x"], ["y"])], "turn", [x], [y])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])


@pytest.mark.parametrize("options", [{}, {"chip": "tpu-v3-core", "numerics": "f32"}])
def test_run_agrees_with_onnx_runtime(tmp_path, options):
    path, feed = perceptron(tmp_path / "m.onnx", rows="rows")
    (wanted,) = onnxruntime.InferenceSession(path).run(None, feed)
    for model, inputs in [(path, feed), (onnx.load(path), feed["x"])]:
        outputs = tilewright.run(model, inputs, **options)
        np.testing.assert_allclose(outputs["second.out"], wanted, atol=1e-5)


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLqefd", ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn])
def test_every_element_type_survives(dtype):
    x = np.arange(6).reshape(2, 3).astype(dtype)
    y = tilewright.run(transposer(dtype, x.shape), x)["y"]
    assert y.dtype == x.dtype and np.array_equal(y, x.T)


WHOLE = np.arange(24, dtype="f").reshape(4, 6)


@pytest.mark.parametrize(
    "x", [WHOLE.T, WHOLE[::-2, 1::2], WHOLE.astype(">f"), WHOLE[:0], np.float32(3)], ids=repr
)
def test_any_layout_is_read_as_numpy_reads_it(x):
    y = tilewright.run(transposer("f", x.shape), x)["y"]
    assert y.shape == x.T.shape and np.array_equal(y, x.T)


@pytest.mark.parametrize("x", [WHOLE.astype("F"), WHOLE.astype("d"), WHOLE.T, np.ones((1,) * 9)])
def test_a_wrong_array_is_refused(x):
    model = transposer("f", WHOLE.shape)
    with pytest.raises(tilewright.BadInputError, match="'x'"):
        tilewright.run(model, {"x": x})
    with pytest.raises(tilewright.BadInputError):
        tilewright.Runner(model)(x)


def test_threads_that_share_a_runner_keep_their_own_results():
    runner = tilewright.Runner("gemm:5x7x3")
    rng = np.random.default_rng(0)
    feeds = [
        {name: rng.integers(9, size=shape).astype(t) for name, (t, shape) in runner.inputs.items()}
        for _ in range(40)
    ]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(runner, feeds))
    for feed, outputs in zip(feeds, results, strict=True):
        np.testing.assert_array_equal(*outputs.values(), np.matmul(*feed.values()))
    with pytest.raises(tilewright.BadInputError, match="2 inputs, not 1"):
        runner(WHOLE)

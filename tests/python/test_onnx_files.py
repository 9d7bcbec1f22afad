"""Model and tensor files as users have them, and what import says about the faulty ones."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_graphs import MICROSOFT, Graph, assert_matches, oracle, saved


def dense():
    g = Graph()
    return g, g.op("Relu", g.op("MatMul", g.input(2, 40), g.normal(40, 30)))


def refusal(tilewright, model, *flags):
    return tilewright.refuses("sim", saved(tilewright, model), "--chip", "tpu-v3-core", *flags)


def test_unsorted_nodes(tilewright):
    g, output = dense()
    output = g.op("Add", output, g.op("Neg", output))
    g.nodes.reverse()
    assert_matches(tilewright, g, [output, g.nodes[-1].output[0]])


def test_values_in_typed_fields(tilewright):
    g, outputs = Graph(), []
    for name in (
        "FLOAT",
        "DOUBLE",
        "FLOAT16",
        "INT8",
        "UINT16",
        "INT32",
        "INT64",
        "UINT64",
        "BOOL",
    ):
        values = {"U": [0, 60000, 3], "B": [1, 0, 1]}.get(name[0], [-3, 100, 0])
        g.initializers.append(helper.make_tensor(name, getattr(TensorProto, name), [3], values))
        outputs.append(g.op("Identity", name))
    assert_matches(tilewright, g, outputs)


def test_an_initializer_listed_as_an_input_is_its_default(tilewright):
    g, output = dense()
    model, name = g.model(output), g.initializers[0].name
    model.graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [40, 30]))
    path = saved(tilewright, model)
    for inputs in (g.inputs, g.inputs | {name: g.normal(40, 30)}):
        (got,), _ = tilewright.run(path, inputs)
        np.testing.assert_allclose(got, oracle(path, inputs)[0], atol=1e-4)


def external(tmp_path):
    g, output = dense()
    output = g.op("MatMul", output, g.normal(30, 20))
    path = tmp_path / "model" / "m.onnx"
    path.parent.mkdir()
    onnx.save(g.model(output), path, save_as_external_data=True, location="weights.bin")
    return g, path


def test_external_data_is_read_only_to_run(tilewright, tmp_path):
    g, path = external(tmp_path)
    (got,), _ = tilewright.run(path, g.inputs)
    np.testing.assert_allclose(got, oracle(path, g.inputs)[0], atol=1e-3)
    (path.parent / "weights.bin").unlink()
    assert tilewright.json("sim", path, "--chip", "tpu-v3-core")["cycles"] > 0
    flags = *tilewright.input_flags(g.inputs), "--out", tmp_path / "out"
    assert "weights.bin" in tilewright.refuses("run", path, *flags)


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_external_data_stays_in_the_folder(tilewright, tmp_path, way):
    _, path = external(tmp_path)
    outside = (path.parent / "weights.bin").rename(tmp_path / "weights.bin")
    (path.parent / "link").symlink_to(outside)
    model = onnx.load(path, load_external_data=False)
    location = {"relative": "../weights.bin", "absolute": str(outside), "link": "link"}[way]
    model.graph.initializer[0].external_data[0].value = location
    path.write_bytes(model.SerializeToString())
    assert "inside the model's folder" in tilewright.refuses("inspect", path)


def test_links_into_a_download_cache_are_followed(tilewright, tmp_path):
    g, path = external(tmp_path)
    (tmp_path / "snapshot").mkdir()
    for file in path.parent.iterdir():
        (tmp_path / "snapshot" / file.name).symlink_to(file)
    (got,), _ = tilewright.run(tmp_path / "snapshot" / path.name, g.inputs)
    np.testing.assert_allclose(got, oracle(path, g.inputs)[0], atol=1e-3)


@pytest.mark.parametrize(
    "model_blob, data_blob, is_followed",
    [
        ("blobs/aa/1", "blobs/bb/2", True),
        ("models--a--b/blobs/1", "blobs/bb/2", True),
        ("blobs/aa/1", "other/bb/2", False),
        ("models--a--b/blobs/1", "models--c--d/blobs/2", False),
    ],
)
def test_a_cache_may_part_a_model_from_its_data(
    tilewright, tmp_path, model_blob, data_blob, is_followed
):
    g, path = external(tmp_path)
    want = oracle(path, g.inputs)[0]
    for file, blob in ((path, model_blob), (path.parent / "weights.bin", data_blob)):
        (tmp_path / blob).parent.mkdir(parents=True)
        file.symlink_to(file.rename(tmp_path / blob))
    if is_followed:
        np.testing.assert_allclose(tilewright.run(path, g.inputs)[0][0], want, atol=1e-3)
    else:
        assert "copy the model and its data into one folder" in tilewright.refuses("inspect", path)


def test_a_folder_of_blobs_cannot_itself_lead_out(tilewright, tmp_path):
    _, path = external(tmp_path)
    (tmp_path / "private").mkdir()
    (tmp_path / "blobs").symlink_to(tmp_path / "private")
    (tmp_path / "models--a/blobs").mkdir(parents=True)
    for file, blob in ((path, "models--a/blobs/1"), (path.parent / "weights.bin", "blobs/2")):
        file.symlink_to(file.rename(tmp_path / blob))
    assert "inside the model's folder" in tilewright.refuses("inspect", path)


def test_a_saved_model_holds_the_external_data_of_its_bodies(tilewright, tmp_path):
    g, output = dense()
    branch = Graph(prefix="b")
    stated = branch.op("Constant", value=numpy_helper.from_array(g.normal(30)))
    body = branch.graph(branch.op("Add", branch.op("Mul", output, g.normal(30)), stated))
    output = g.op("If", True, then_branch=body, else_branch=body)
    path, copy = tmp_path / "m.onnx", tmp_path / "elsewhere/m.onnx"
    options = {"location": "data", "size_threshold": 100, "convert_attribute": True}
    onnx.save(g.model(output), path, save_as_external_data=True, **options)
    tilewright("quantize", path, *tilewright.input_flags(g.inputs), "--out", copy)
    want = oracle(path, g.inputs)[0]
    np.testing.assert_allclose(oracle(copy, g.inputs)[0], want, atol=0.05 * np.abs(want).max())


def test_the_highest_of_two_opsets_holds(tilewright):
    g = Graph()
    model = g.model(g.op("Softmax", g.input(2, 3, 4)), opset=11)
    model.opset_import.add(domain="ai.onnx", version=13)
    (got,), _ = tilewright.run(saved(tilewright, model), g.inputs)
    np.testing.assert_allclose(got.sum(-1), 1, rtol=1e-5)


def test_what_is_stated_twice_is_refused(tilewright, tmp_path):
    g, output = dense()
    model = g.model(output)
    (tmp_path / "twice.onnx").write_bytes(model.SerializeToString() * 2)
    assert "a second graph begins" in tilewright.refuses("inspect", tmp_path / "twice.onnx")
    model.graph.input.append(model.graph.input[0])
    assert "is declared twice" in refusal(tilewright, model)


def test_one_error_lists_every_unsupported_operator(tilewright):
    g = Graph()
    output = g.op("Twist", g.op("Blend", g.op("Twist", g.input(2)), domain="local"))
    for node, name in zip(g.nodes, ("first", "second", "third"), strict=True):
        node.name = name
    message = refusal(tilewright, g.model(output))
    assert "Twist (nodes 'first', 'third'), local.Blend (node 'second')" in message
    model = g.model(output)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "open"
    assert "unsupported operators: Twist" in tilewright("inspect", saved(tilewright, model))


def test_symbolic_dimensions(tilewright, tmp_path):
    g = Graph()
    x, y = g.input(2, 3), g.input(2, 3)
    model = g.model(g.op("Add", x, y))
    for value in model.graph.input:
        value.type.tensor_type.shape.dim[0].dim_param = "batch"
    model.graph.input[1].type.tensor_type.shape.dim[1].Clear()
    assert f"--dim batch=N --dim {y}:1=N" in refusal(tilewright, model)
    assert "'bach'" in refusal(tilewright, model, "--dim", "bach=1")
    path = saved(tilewright, model)
    assert "f32[5,3]" in tilewright("inspect", path, "--dim", "batch=5", "--dim", f"{y}:1=3")
    for wrong, cause in (
        ({y: g.normal(4, 3)}, f"input '{x}' makes its dimension 'batch' 2"),
        ({x: g.normal(2, 4)}, f"input '{x}' must be f32[batch,3], but is given as f32[2,4]"),
        ({x: np.zeros((2, 3))}, "given as f64[2,3]"),
        ({"z": g.normal(1)}, f"there is no input 'z'; the inputs are: '{x}', '{y}'"),
    ):
        flags = tilewright.input_flags(g.inputs | wrong)
        assert cause in tilewright.refuses("run", path, *flags, "--out", tmp_path / "out")


def test_a_shape_from_an_input_needs_that_input(tilewright):
    g = Graph()
    shape = g.given([1, 2])
    output = g.op("Reshape", g.input(2, 6), g.op("Add", shape, 2))
    assert_matches(tilewright, g, output)
    assert f"input '{shape}' is not given" in refusal(tilewright, g.model(output))


@pytest.mark.parametrize(
    "build, cause",
    [
        (lambda g, x: g.op("Resize", x, None, g.input(2)), "its scales must be known before"),
        (lambda g, x: g.op("Add", x, "nowhere"), "'nowhere' is not an input"),
        (lambda g, x: g.op("Add", x), "lacks its input 1"),
        (lambda g, x: g.op("Softmax", x, axis=2), "no axis 2 in 2 dimensions"),
        (lambda g, x: g.op("Softmax", x, axis=1.0), "'axis' must be an integer"),
        (lambda g, x: g.op("Reshape", x, [-1, 4]), "does not divide"),
        (lambda g, x: g.op("Gather", x, 2), "index 2 is outside"),
        (lambda g, x: g.op("Cast", x, to=TensorProto.STRING), "string is not supported"),
        (lambda g, x: g.op("Pad", x, [0] * 4, mode="mirror"), "mode 'mirror' is not supported"),
        (lambda g, x: g.op("Unsqueeze", x, list(range(7))), "limit of 8 dimensions"),
        (lambda g, x: g.op("Dropout", x, np.float32(0.5), True), "random dropout"),
        (lambda g, x: g.op("Pad", x, [0] * 4, axes=[1]), "has 4 pads for 1 axes"),
        (lambda g, x: g.op("Gemm", [[1]], [[1]], alpha=0.5), "scaled by the alpha 0.5"),
        (lambda g, x: g.op("Conv", *g.normal(2, 1, 1, 3), kernel_shape=[2]), "kernel_shape is not"),
        (
            lambda g, x: g.op(
                "MatMulNBits",
                x,
                x,
                x,
                K=3,
                N=1,
                block_size=16,
                weight_prepacked=1,
                domain=MICROSOFT,
            ),
            "weight_prepacked=1 is not supported",
        ),
    ],
)
def test_faulty_nodes_are_named(tilewright, build, cause):
    g = Graph()
    output = build(g, g.input(2, 3))
    message = refusal(tilewright, g.model(output))
    assert f"model.onnx: node '{output}'" in message and cause in message


@pytest.mark.parametrize("kind, indices", [("GatherElements", [[3]]), ("GatherND", [[0, 3]])])
def test_an_index_past_its_row_does_not_read_the_next(tilewright, tmp_path, kind, indices):
    g = Graph()
    axis = {"axis": 1} if kind == "GatherElements" else {}
    path = saved(tilewright, g.model(g.op(kind, g.input(2, 3), g.given(indices), **axis)))
    flags = *tilewright.input_flags(g.inputs), "--out", tmp_path / "out"
    assert "index 3 is out of range for an axis of 3" in tilewright.refuses("run", path, *flags)


@pytest.mark.parametrize("dtype", ["<f4", ">f8", "<f2", "?", "i1", ">u2", ">i4", "<u8"])
def test_npy_layouts(tilewright, dtype):
    g = Graph()
    value = np.asfortranarray(np.arange(24).reshape(2, 3, 4) % 23).astype(dtype)
    x = g.given(value.astype(value.dtype.newbyteorder("=")))
    (got,), _ = tilewright.run(saved(tilewright, g.model(g.op("Identity", x))), {x: value})
    assert got.dtype == g.inputs[x].dtype and np.array_equal(got, value)

"""Shapes that depend on data, and the operators of detectors and samplers."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator
from onnx_graphs import MICROSOFT, Graph, assert_matches, saved

TPU = ("--chip", "tpu-v3-core")
PLACES = [(), (*TPU, "--numerics", "f32")]


def positive_rows(graph, rows=100):
    """Multiplies the rows whose first element is positive. Its NonZero is the node `places`."""
    x = graph.input(rows, 8)
    is_kept = graph.op("Greater", graph.op("Gather", x, 0, axis=1), np.float32(0))
    places = graph.op("NonZero", is_kept, name="places")
    chosen = graph.op("Gather", x, graph.op("Squeeze", places, [0]))
    return graph.op("MatMul", chosen, graph.normal(8, 4)), int((graph.inputs[x][:, 0] > 0).sum())


def selections(graph):
    x = graph.input(6, 5, 4)
    is_large = graph.op("Greater", x, np.float32(graph.pick(-1, 0.5, 9)))
    places = graph.op("NonZero", is_large)
    values = graph.op("GatherND", x, graph.op("Transpose", places))
    flags = graph.op("Greater", graph.input(5), np.float32(0))
    return [places, graph.op("Exp", values), graph.op("Compress", x, flags, axis=1)]


def sizes_from_sizes(graph):
    flags = graph.op("Cast", graph.op("Greater", graph.input(90), np.float32(1)), to=7)
    count = graph.op("ReduceSum", flags, keepdims=0)
    steps = graph.op("Range", count, -3, graph.pick(-1, -2, 5))
    wide = graph.op("Cast", count, to=1)
    reals = graph.op("Range", np.float32(0.5), wide, np.float32(0.75))
    k = graph.op("Unsqueeze", count, [0])
    best, _ = graph.op("TopK", graph.input(2, 90), k, outputs=2)
    front = graph.op("Slice", graph.input(90), [0], k)
    again = graph.op("NonZero", graph.op("Relu", graph.op("Sub", best, front)))
    return [steps, reals, again, graph.op("ConstantOfShape", k)]


def uniques(graph):
    x = graph.given(graph.rng.integers(0, 2, (9, 2, 2)).astype(np.float32))
    along = graph.pick({}, {"axis": 0}, {"axis": -1})
    return graph.op("Unique", x, outputs=4, sorted=graph.pick(0, 1), **along)


def suppression(graph):
    boxes = graph.given(np.abs(graph.normal(2, 60, 4)))
    limits = (np.array([graph.pick(0, 7, 500)]), np.float32([0.2]), np.float32([-0.5]))
    most = graph.pick(graph.given, graph.operand)(limits[0])
    scores, centred = graph.input(2, 3, 60), graph.pick(0, 1)
    return graph.op("NonMaxSuppression", boxes, scores, most, *limits[1:], center_point_box=centred)


def regions(graph):
    low = graph.rng.uniform(-4, 16, (5, 2))
    corners = np.hstack([low, low + graph.rng.uniform(0, 14, (5, 2))]).astype(np.float32)
    return graph.op(
        *("RoiAlign", graph.input(2, 3, 9, 11), graph.given(corners), graph.rng.integers(0, 2, 5)),
        mode=graph.pick("avg", "max"),
        coordinate_transformation_mode=graph.pick("half_pixel", "output_half_pixel"),
        sampling_ratio=graph.pick(0, 0, 2),
        **{"output_height": 2, "output_width": 3, "spatial_scale": 0.5},
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("make", [selections, sizes_from_sizes, uniques, suppression, regions])
def test_true_sizes_equal_onnx_runtimes(tilewright, make, seed):
    graph = Graph(seed)
    assert_matches(tilewright, graph, make(graph), *PLACES[seed % 2])


@pytest.mark.parametrize("flags", PLACES)
def test_a_deformed_convolution_equals_onnxs_reference(tilewright, flags):
    graph = Graph()
    operands = graph.input(2, 6, 5, 6), graph.normal(4, 3, 2, 3), graph.input(2, 36, 3, 4)
    y = graph.op(
        *("DeformConv", *operands, graph.normal(4), graph.input(2, 18, 3, 4)),
        **{"group": 2, "offset_group": 3, "strides": [2, 1], "dilations": [1, 2]},
        pads=[1, 0, 0, 2],
    )
    model = graph.model(y)
    (got,), _ = tilewright.run(saved(tilewright, model), graph.inputs, *flags)
    np.testing.assert_allclose(got, ReferenceEvaluator(model).run(None, graph.inputs)[0], atol=2e-5)


@pytest.mark.parametrize("scales", [(2,), (2, 24)])
def test_a_dynamically_quantised_lstm(tilewright, scales):
    graph = Graph()
    weights = [graph.rng.integers(-60, 60, (2, rows, 24), np.int8) for rows in (5, 6)]
    steps = [graph.rng.uniform(0.005, 0.01, scales).astype(np.float32), np.zeros(scales, np.int8)]
    outputs = graph.op(
        *("DynamicQuantizeLSTM", graph.input(4, 3, 5), *weights, graph.normal(2, 48)),
        *(None, graph.input(2, 3, 6), None, None, *steps, *steps),
        **{"outputs": 3, "domain": MICROSOFT, "direction": "bidirectional", "hidden_size": 6},
    )
    assert_matches(tilewright, graph, outputs)


def test_sim_says_where_its_sizes_come_from(tilewright):
    graph = Graph()
    y, count = positive_rows(graph)
    path, given = saved(tilewright, graph.model(y)), tilewright.input_flags(graph.inputs)
    for flags, size, source in [
        ((), 100, "largest"),
        (("--dim", "places=70"), 70, "stated bound"),
        (("--dim", "NonZero=80"), 80, "stated bound"),
        (("--dim", "places=70", *given), count, "inputs"),
    ]:
        report = tilewright.json("sim", path, *TPU, *flags)
        assert report["sizes"] == [
            {"name": "places", "kind": "NonZero", "size": size, "source": source}
        ]
        assert report["macs"] == size * 8 * 4
    assert "'place'" in tilewright.refuses("sim", path, *TPU, "--dim", "place=70")


@pytest.mark.parametrize("action", ["run", "sim", "check"])
def test_a_size_past_its_bound_names_the_node(tilewright, action):
    graph = Graph()
    y, count = positive_rows(graph)
    flags = (*TPU, *tilewright.input_flags(graph.inputs), "--dim", f"places={count - 1}")
    flags += ("--out", tilewright.scratch) if action == "run" else ()
    message = tilewright.refuses(action, saved(tilewright, graph.model(y)), *flags)
    assert f"node 'places' (NonZero): its count is {count}, past the stated bound" in message


def test_a_range_needs_inputs_or_a_bound(tilewright):
    graph = Graph()
    limit = graph.op("ReduceMax", graph.input(100), keepdims=0)
    steps = graph.op("Range", np.float32(0), limit, np.float32(0.1), name="time")
    path = saved(tilewright, graph.model(graph.op("Sin", steps)))
    assert "--dim 'time=N'" in tilewright.refuses("sim", path, *TPU)
    assert tilewright.json("sim", path, *TPU, "--dim", "time=500")["sizes"][0]["size"] == 500


def test_a_chip_gives_the_sizes_of_its_own_rounding(tilewright):
    """In bf16, 1.001 is 1."""
    graph = Graph()
    x = np.repeat(np.float32([[1.001], [2], [0.5], [1.001]]), 30, 0)
    y = graph.op("MatMul", graph.given(x), np.float32([[1, 1]]))
    kept = graph.op("Compress", y, graph.op("Greater", graph.op("Reshape", y, [-1]), np.float32(1)))
    again = graph.op("NonZero", graph.op("Less", kept, np.float32(1.5)))
    path = saved(tilewright, graph.model([kept, again]))
    assert [y.size for y in tilewright.run(path, graph.inputs)[0]] == [180, 120]
    (kept, again), _ = tilewright.run(path, graph.inputs, *TPU)
    assert kept.tolist() == [2] * 60 and again.shape == (1, 0)


def test_seeded_inputs_give_true_sizes(tilewright):
    graph = Graph()
    x = graph.input(200)
    path = saved(tilewright, graph.model([x, graph.op("NonZero", graph.op("Relu", x))]))
    (x, places), _ = tilewright.run(path, {}, "--seed", 3)
    assert np.array_equal(places, np.nonzero(x > 0))


def test_random_operators_draw_their_distributions(tilewright):
    graph, count = Graph(), 40000
    like, shares = graph.input(count), np.float32([0.1, 0, 0.6, 0.3])
    outputs = [
        graph.op("RandomNormal", shape=[count], mean=3.0, scale=2.0, seed=1.0),
        graph.op("RandomNormalLike", like),
        graph.op("RandomUniform", shape=[count], low=-1.0, high=3.0, dtype=TensorProto.DOUBLE),
        graph.op("RandomUniformLike", like),
        graph.op("Bernoulli", np.full(count, 0.2, np.float32)),
        graph.op("Multinomial", np.log(shares + 1e-30)[None], sample_size=count),
    ]
    path = saved(tilewright, graph.model(outputs))
    got, _ = tilewright.run(path, graph.inputs)
    moments = [(3, 2), (0, 1), (1, 4 / 12**0.5), (0.5, 1 / 12**0.5), (0.2, 0.4)]
    for values, (mean, deviation) in zip(got, moments, strict=False):
        assert values.mean() == pytest.approx(mean, abs=4 * deviation / count**0.5)
        assert values.std() == pytest.approx(deviation, rel=0.02)
    assert (np.abs(got[1]) > 2).mean() == pytest.approx(0.0455, abs=0.004)
    assert np.bincount(got[5][0]) / count == pytest.approx(shares, abs=0.01)
    assert np.abs(np.corrcoef([*got[:5], np.roll(got[3], 1)]) - np.eye(6)).max() < 0.025
    for first, second in zip(got, tilewright.run(path, graph.inputs)[0], strict=True):
        assert np.array_equal(first, second)


def test_each_trip_of_a_loop_draws_afresh(tilewright):
    graph, body = Graph(), Graph(prefix="b")
    _, goes_on, total = body.given(0), body.given(True), body.input(2000)
    total = body.op("Add", total, body.op("RandomNormalLike", total))
    body = body.graph([body.op("Identity", goes_on), total])
    y = graph.op("Loop", 400, True, graph.given(np.zeros(2000, np.float32)), body=body)
    (got,), _ = tilewright.run(saved(tilewright, graph.model(y)), graph.inputs)
    assert got.std() == pytest.approx(20, rel=0.1)


def test_weights_with_no_bytes_are_timed_and_not_run(tilewright):
    graph = Graph()
    y = graph.op("MatMul", graph.input(8, 64), graph.normal(64, 64))
    model = graph.model(graph.op("MatMul", y, graph.normal(64, 64)))
    whole = tilewright.json("sim", saved(tilewright, model), *TPU)
    for weights in model.graph.initializer:
        weights.ClearField("raw_data")
    path = saved(tilewright, model)
    assert tilewright.json("sim", path, *TPU) == whole
    assert "has a shape and no values" in tilewright.refuses("check", path, *TPU)


def test_a_cut_comes_before_operators_are_looked_up(tilewright):
    graph, weights = Graph(), np.float32([[1, 2], [3, 4]])
    start = graph.op("Decode", graph.input(5), domain="local")
    end = graph.op("MatMul", start, weights)
    model = graph.model(graph.op("Encode", end, domain="local"))
    flags, x = ("--from", start, "--output", end), graph.normal(3, 2)
    (got,), _ = tilewright.run(saved(tilewright, model), {start: x}, *flags)
    np.testing.assert_allclose(got, x @ weights, rtol=1e-6)
    message = tilewright.refuses("sim", saved(tilewright, model), *TPU, *flags)
    assert "Decode" in message and "Encode" not in message
    model.graph.value_info.append(
        helper.make_tensor_value_info(start, onnx.TensorProto.FLOAT, [7, 2])
    )
    assert tilewright.json("sim", saved(tilewright, model), *TPU, *flags)["macs"] == 7 * 2 * 2

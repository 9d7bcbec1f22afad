"""Bodies and functions, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import AttributeProto, helper
from onnx_graphs import Graph, assert_matches, saved

TPU = ("--chip", "tpu-v3-core")


def loop_body(prefix, *carried):
    body = Graph(prefix=prefix)
    return body, body.given(0), body.given(True), *map(body.given, carried)


def branches(g, condition, first, second):
    graphs = []
    for build in (first, second):
        body = Graph(prefix=g.name() + "_")
        graphs.append(body.graph(build(body)))
    return g.op("If", condition, then_branch=graphs[0], else_branch=graphs[1])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_branch_on_data_reads_outer_values(tilewright, sign):
    g = Graph()
    x, y, shape = g.given(sign * np.abs(g.normal(2, 3))), g.input(3, 2), g.operand([3, 2])
    positive = g.op("Greater", g.op("ReduceSum", x, keepdims=0), np.float32(0))
    output = branches(
        g,
        positive,
        lambda b: b.op("Reshape", x, shape),
        lambda b: b.op("Sub", y, b.op("Transpose", x)),
    )
    assert_matches(tilewright, g, output)


def test_branches_of_different_shapes_need_their_condition(tilewright):
    g = Graph()
    x = g.input(2, 3)
    output = branches(g, g.given(False), lambda b: b.op("Neg", x), lambda b: b.op("Transpose", x))
    assert_matches(tilewright, g, output)
    message = tilewright.refuses("sim", saved(tilewright, g.model(output)), "--chip", "tpu-v3-core")
    assert "(If)" in message and "f32[2,3] and f32[3,2]" in message


@pytest.mark.parametrize("limit", [None, 0, 2, 50, 1000, "given"])
def test_a_loop_that_stops_on_data(tilewright, limit):
    g = Graph()
    start, growth = np.float32([1, 2]), g.given(np.float32(1.5))
    body, trip, _, x = loop_body("b", start)
    odd = body.op("Cast", body.op("Mod", trip, 2), to=9)
    grown = branches(body, odd, lambda b: b.op("Mul", x, growth), lambda b: b.op("Add", x, growth))
    grown = body.op("Add", grown, body.op("Cast", trip, to=1))
    goes_on = body.op("Less", body.op("ReduceSum", grown, keepdims=0), np.float32(300))
    trips = g.given(7) if limit == "given" else limit
    output = g.op("Loop", trips, True, g.given(start), body=body.graph([goes_on, grown]))
    assert_matches(tilewright, g, output)


def test_a_counted_loop_gathers_results_and_runs_on_a_chip(tilewright):
    g = Graph()
    start, weights = g.normal(2, 4), g.operand(g.normal(4, 4))
    body, _, condition, x = loop_body("b", start)
    state = body.op("Tanh", body.op("MatMul", x, weights))
    results = [body.op("Identity", condition), state, body.op("Neg", state)]
    outputs = g.op("Loop", 3, True, g.given(start), body=body.graph(results), outputs=2)
    report = assert_matches(tilewright, g, outputs, "--chip", "tpu-v3-core", "--numerics", "f32")
    assert report["host_layers"] == []


def test_scan_directions_and_axes(tilewright):
    g, body = Graph(), Graph(prefix="b")
    total = body.op("Add", body.input(2), body.op("Mul", body.input(2), body.input(2)))
    outputs = g.op(
        "Scan",
        *(g.input(2), g.input(2, 5), g.input(5, 2)),
        body=body.graph([total, body.op("Abs", total)]),
        outputs=2,
        num_scan_inputs=2,
        scan_input_axes=[1, 0],
        scan_input_directions=[0, 1],
        scan_output_axes=[1],
        scan_output_directions=[1],
    )
    assert_matches(tilewright, g, outputs)


def function(name, inputs, nodes, **options):
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, inputs, ["y"], nodes, opsets, **options)


def passing_on(node, name, reference):
    node.attribute.add(name=name, ref_attr_name=reference, type=AttributeProto.FLOAT)
    return node


def test_functions_pass_attributes_and_leave_out_inputs(tilewright):
    leaky = passing_on(helper.make_node("LeakyRelu", ["x"], ["t"]), "alpha", "slope")
    clip = helper.make_node("Clip", ["t", "", "top"], ["y"])
    default = [helper.make_attribute("slope", 0.25)]
    inner = function("Inner", ["x", "top"], [leaky, clip], attribute_protos=default)
    call = passing_on(helper.make_node("Inner", ["x"], ["y"], domain="local"), "slope", "s")
    outer = function("Outer", ["x"], [call], attributes=["s"])
    g = Graph()
    x = g.input(20)
    outputs = [
        g.op("Inner", x, np.float32(0.5), domain="local"),
        g.op("Outer", x, s=3.0, domain="local"),
    ]
    assert_matches(tilewright, g, outputs, functions=[inner, outer])


def test_a_recursive_function_is_refused(tilewright):
    again = function("Again", ["x"], [helper.make_node("Again", ["x"], ["y"], domain="local")])
    g = Graph()
    path = saved(tilewright, g.model(g.op("Again", g.input(2), domain="local"), functions=[again]))
    assert "nest deeper" in tilewright.refuses("inspect", path)


def turning_loop(graph, trips, start, sorts=False):
    """Each trip turns the rows of `start`, and adds the trip's number."""
    body = Graph(prefix="b")
    trip, goes_on, rows = body.given(0), body.given(True), body.input(8, 16)
    turn = np.linalg.qr(graph.normal(16, 16))[0]
    rows = body.op("Add", body.op("MatMul", rows, graph.operand(turn)), body.op("Cast", trip, to=1))
    rows = body.op("TopK", rows, [16], outputs=2)[0] if sorts else rows
    body = body.graph([body.op("Identity", goes_on), rows])
    return graph.op("Loop", trips, True, start, body=body, name="loop")


@pytest.mark.parametrize("is_given", [False, True])
def test_a_long_loop_runs_on_the_chip(tilewright, is_given):
    def timed(trips):
        graph = Graph()
        start = graph.op("Tanh", graph.input(8, 16))
        y = turning_loop(graph, graph.given(trips) if is_given else trips, start)
        y = graph.op("Add", y, start)
        assert assert_matches(tilewright, graph, y, *TPU, "--numerics", "f32")["host_layers"] == []
        flags = (tilewright.scratch / "model.onnx", *TPU, *tilewright.input_flags(graph.inputs))
        tilewright("check", *flags)
        return tilewright.json("sim", *flags)

    short, long = timed(300), timed(600)
    assert (short["macs"], long["macs"]) == (300 * 8 * 16 * 16, 600 * 8 * 16 * 16)
    assert [launch["runs"] for launch in long["launches"]] == [1, 600, 1]
    assert long["cycles"] - short["cycles"] == short["launches"][1]["cycles"]


@pytest.mark.parametrize("on_host", [False, True])
def test_a_loop_too_long_to_count_is_refused(tilewright, on_host):
    graph = Graph()
    y = turning_loop(graph, 2**62, graph.op("Tanh", graph.input(8, 16)), sorts=on_host)
    assert "2^62" in tilewright.refuses("sim", saved(tilewright, graph.model(y)), *TPU)


def test_the_hosts_work_takes_time(tilewright):
    def timed(trips, *flags):
        graph = Graph()
        y = turning_loop(graph, trips, graph.op("Tanh", graph.input(8, 16)), sorts=True)
        return tilewright.json("sim", saved(tilewright, graph.model(y)), *TPU, *flags)

    report = timed(300)
    assert report["host_layers"] == ["loop"]
    assert report["host_seconds"] >= 300 * 8 * 16 * 16 / 48e9
    assert report["host_percent"] == pytest.approx(100 * report["host_seconds"] / report["seconds"])
    slower = ("--set", "host.operations=24e9", "--set", "host.memory_bandwidth=12.8 GB/s")
    for twice in timed(600), timed(300, *slower):
        assert twice["host_seconds"] == pytest.approx(2 * report["host_seconds"], rel=1e-3)


def test_an_if_on_a_given_input_folds(tilewright):
    graph = Graph()
    x, rate, branches = graph.input(8, 16), graph.given(16000), {}
    for side in "then", "else":
        body = Graph(prefix=side)
        branches[f"{side}_branch"] = body.graph(body.op("MatMul", x, graph.normal(16, 4)))
    y = graph.op("If", graph.op("Equal", rate, 8000), name="choice", **branches)
    assert assert_matches(tilewright, graph, y, *TPU, "--numerics", "f32")["host_layers"] == []
    assert tilewright.json("sim", tilewright.scratch / "model.onnx", *TPU)["host_layers"] == [
        "choice"
    ]

"""Bodies and functions, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import AttributeProto, helper
from onnx_graphs import Graph, assert_matches, saved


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

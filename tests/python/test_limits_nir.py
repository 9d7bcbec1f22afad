"""The limits in docs/nir.md. An array that is never written takes no room in its file."""

import numpy as np
import pytest
from nir_files import add, connect, save


def many_nodes(graph):
    for index in range(4096):
        graph[f"nodes/{index}"] = graph["nodes/in"]


def many_edges(graph):
    connect(graph, *[("in", "in")] * 65537)


def endless_nesting(graph):
    graph["nodes/again"] = graph


def many_numbers(graph):
    add(graph, "fc", "Linear").create_dataset("weight", (1 << 13, (1 << 13) + 1), "f4")


def many_elements(graph):
    add(graph, "wide", "Input", shape=[1 << 23])
    fields = dict.fromkeys(["tau_mem", "tau_syn", "r", "v_leak", "v_threshold", "w_in"], 1)
    for index in range(9):
        add(graph, index, "CubaLIF", **fields)
    connect(graph, *[("wide", str(index)) for index in range(9)])


def many_axes(graph):
    add(graph, "deep", "Input", shape=[1] * 7)


def long_name(graph):
    add(graph, "x" * 1001, "Input", shape=[1])


@pytest.mark.parametrize(
    ("change", "limit"),
    [
        (many_nodes, "at most 4096 nodes"),
        (many_edges, "at most 65536 edges"),
        (endless_nesting, "nest at most 32 deep"),
        (many_numbers, "the limit of 67108864 numbers"),
        (many_elements, "at most 16777216 elements"),
        (many_axes, "at most 6 axes"),
        (long_name, "over 1000 bytes"),
    ],
)
def test_a_graph_past_a_limit(refused_under_cap, tmp_path, change, limit):
    assert limit in refused_under_cap("inspect", save(tmp_path / "graph.nir", change))


def test_a_sample_past_its_limit(refused_under_cap, tmp_path):
    path = save(tmp_path / "graph.nir", lambda graph: None)
    flags = ("--dt", 1, "--seed", 1, "--steps", 1 << 28, "--out", tmp_path)
    assert "the limit of 268435456 values" in refused_under_cap("run", path, *flags)


def test_a_window_far_wider_than_its_input_costs_nothing(tilewright, tmp_path):
    def pool(graph):
        add(graph, "image", "Input", shape=[1, 30, 30])
        wide = 1 << 23
        add(graph, "pool", "SumPool2d", kernel_size=wide, stride=wide, padding=wide // 2)
        connect(graph, ("image", "pool"))

    inputs = {"in": np.ones((9, 1)), "image": np.ones((9, 900))}
    outputs, _ = tilewright.run(save(tmp_path / "graph.nir", pool), inputs, "--dt", 1, timeout=20)
    assert outputs[1].ravel().tolist() == [900] * 9

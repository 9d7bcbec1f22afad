"""Tile Operation Graphs for tests: nested tuples, the ONNX files of them, and configurations."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import onnx

OUTER, ACCUMULATION, INNER, PLAIN = "outer_loop", "accumulation_loop", "inner_loop", "plain_loop"
VECTOR, MATMUL, PRELOAD = range(3)
CONFIG = {
    "num_cores": 1,
    "core_freq_mhz": 1000,
    "core_stats_print_period_cycles": 0,
    "num_systolic_array_per_core": 2,
    "dram_type": "simple",
    "dram_freq_mhz": 1000,
    "dram_channels": 16,
    "dram_req_size_byte": 32,
    "dram_latency": 100,
    "icnt_type": "simple",
    "icnt_freq_mhz": 1000,
    "icnt_latency_cycles": 10,
    "icnt_injection_ports_per_core": 16,
}


class Node(NamedTuple):
    op: str
    fields: dict[str, Any]
    after: tuple[int, ...] = ()  # how far back in its body each input stands
    body: tuple["Node", ...] = ()


def loop(name: str, end: int, kind: str, *body: Node, stride: int = 1, start: int = 0) -> Node:
    fields = {"loop_idx": name, "start": start, "end": end, "stride": stride, "loop_type": kind}
    return Node("loop_index_node", fields, body=body)


def transfer(
    op: str,
    tensor: str,
    tile: dict[str, list[int]],
    moves: dict[str, int],
    tag: dict[str, int] | None = None,
    after: tuple[int, ...] = (),
    **more: Any,
) -> Node:
    moves, tag = moves or {"c0": 0}, tag or {"0": 1}
    fields = {"base_addr": tensor, "element_size": 4, "is_async": 0, "indirect_mode": 0, **tile}
    fields |= {"loop_idx_list": [*moves], "loop_stride_list": [*moves.values()]}
    fields |= {"tag_idx_list": [*tag], "tag_stride_list": [*tag.values()]}
    return Node(op, fields | more, after)


def load(*args: Any, **more: Any) -> Node:
    return transfer("load_node", *args, **more)


def store(*args: Any, **more: Any) -> Node:
    return transfer("store_node", *args, **more)


def tile(sizes: list[int], strides: list[int]) -> dict[str, list[int]]:
    return {"tile_size": sizes, "tile_stride": strides}


def wait(tensor: str, tag: dict[str, int], after: tuple[int, ...] = ()) -> Node:
    fields = {"base_addr": tensor, "tag_idx_list": [*tag], "tag_stride_list": [*tag.values()]}
    return Node("memory_wait_node", fields | {"tag_divider_list": [1] * len(tag)}, after)


def compute(kind: int, cycles: int, overlap: int = 0, after: tuple[int, ...] = ()) -> Node:
    fields = {"compute_type": kind, "cycle": cycles, "overlapping_cycle": overlap}
    return Node("compute_node", fields, after)


def once(*body: Node) -> Node:
    return loop("i", 1, OUTER, *body)


def gemm(m: int, k: int, n: int, block: int, edge: int, is_async: bool) -> Node:
    """Shaped as PyTorchSim's compiler shapes it, for arrays of `edge` by `edge`."""
    weights = compute(PRELOAD, edge + 12, edge + 12, after=(1,))
    product = compute(MATMUL, 3 * edge + 6, 2 * edge + 6, after=(1,))
    parts = block // edge
    if is_async:
        a_moves = {"m": k, "k": 1, "a": edge * k, "b": edge}
        b_moves = {"n": 1, "k": n, "b": edge * n, "c": edge}
        a = load("A", tile([edge, edge], [k, 1]), a_moves, {"a": parts, "b": 1}, is_async=1)
        b = load("B", tile([edge, edge], [n, 1]), b_moves, {"b": parts, "c": 1}, is_async=1)
        rows = loop("z", parts, INNER, wait("A", {"k": -1, "z": parts, "y": 1}), product)
        column = loop("y", parts, INNER, wait("B", {"k": -1, "y": parts, "x": 1}), weights, rows)
        loads = loop("a", parts, INNER, loop("b", parts, INNER, loop("c", parts, INNER, a, b)))
        step = [loads, loop("x", parts, INNER, column)]
    else:
        a = load("A", tile([block, block], [k, 1]), {"m": k, "k": 1})
        b = load("B", tile([block, block], [n, 1]), {"n": 1, "k": n})
        work = loop("x", parts**3, INNER, weights._replace(after=()), product)
        step = [a, b, compute(VECTOR, 4, after=(1, 2)), work]
    result = store("C", tile([block, block], [n, 1]), {"m": n, "n": 1})
    body = [compute(VECTOR, 32), loop("k", k, ACCUMULATION, *step, stride=block), result]
    return loop("m", m, OUTER, loop("n", n, OUTER, *body, stride=block), stride=block)


def flatten(body: tuple[Node, ...], nodes: list[onnx.NodeProto]) -> None:
    def add(op: str, inputs: list[str], fields: dict[str, Any]) -> str:
        name = f"{op}{len(nodes) + 1}"
        named = {f"torchsim_{key}": value for key, value in fields.items() if value is not None}
        nodes.append(
            onnx.helper.make_node(op, inputs, [f"{name}_output"], torchsim_name=name, **named)
        )
        return f"{name}_output"

    outputs: list[str] = []
    for node in body:
        outputs.append(add(node.op, [outputs[-back] for back in node.after], node.fields))
        if node.op == "loop_index_node":
            flatten(node.body, nodes)
            add("loop_end_node", [nodes[-1].output[0]], {"loop_idx": node.fields["loop_idx"]})


def model(*top: Node, edge: int = 128, stonne: int = 0) -> onnx.ModelProto:
    nodes: list[onnx.NodeProto] = []
    flatten(top, nodes)
    graph = onnx.helper.make_graph(nodes, "kernel", [], [])
    made = onnx.helper.make_model(graph, producer_name="PyTorchSim")
    onnx.helper.set_model_props(made, {"systolic_size": str(edge), "stonneGraph": str(stonne)})
    return made


def addresses(tensors: str) -> dict[str, Any]:
    return {"address_info": {name: (i + 1) << 36 for i, name in enumerate(tensors)}}


def save(
    folder: Path,
    graph: onnx.ModelProto,
    attributes: dict[str, Any] | None = None,
    **config: Any,
) -> list[Any]:
    """Returns the arguments of `sim`. Side files go in `folder` too."""
    (folder / "attribute").mkdir(parents=True, exist_ok=True)
    onnx.save(graph, folder / "kernel.onnx")
    (folder / "attribute/0").write_text(json.dumps(attributes or addresses("ABC")))
    (folder / "config.json").write_text(json.dumps(CONFIG | config))
    flags = ["--attributes", folder / "attribute/0", "--chip", folder / "config.json"]
    return [folder / "kernel.onnx", *flags]

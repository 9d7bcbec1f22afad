"""Descriptions of NIR files, in the form that targets/nir.c explains. The step is 1."""

import itertools
import random

LEAKY = ["r : 2", "v_leak : 0.1"]
FIRING = ["v_threshold : 1", "v_reset : -0.2"]
CURRENT = ["tau_mem : 4", "tau_syn : 2", "w_in : 1.5"]
WINDOW = ["stride 2 : 2 1", "padding 2 : 1 0"]
IF = ["IF", "r : 1", *FIRING]
LIF = ["LIF", "tau 3 : 2 5", *LEAKY, *FIRING]


def port(kind, *shape):
    return [kind, f"shape {len(shape)} : {' '.join(map(str, shape))}"]


def graph(nodes, more_edges="", place="/node"):
    """A chain. A node is its type and its lines, or a dict for a subgraph."""
    edges = [name for pair in itertools.pairwise(nodes) for name in pair] + more_edges.split()
    lines = [place, "type = NIRGraph", "edges = " + " ".join(edges)]
    for name, node in nodes.items():
        group = f"{place}/nodes/{name}"
        is_graph = isinstance(node, dict)
        lines += graph(node, place=group) if is_graph else [group, f"type = {node[0]}", *node[1:]]
    return lines


def graphs():
    affine = ["Affine", "weight 3 3 : 0.9 -0.4 0 0.6", "bias 3 : 0.1"]
    into, out = port("Input", 3), port("Output", 3)
    yield graph(dict(i=into, f=affine, n=LIF, o=out), "n f")
    yield graph(dict(r=into, f=affine, n=["CubaLIF", *CURRENT, *LEAKY, *FIRING], o=out))
    yield graph(dict(i=into, d=["Delay", "delay 3 : 0 2 5"], n=["LI", "tau : 3", *LEAKY]), "i n")
    yield graph(dict(r=into, n=["CubaLI", *CURRENT, *LEAKY], t=["Threshold", "threshold : 0.5"]))
    yield graph(dict(s=["Scale", "scale 3 : 2"], g=dict(i=into, n=IF, o=out), n=["I", "r : 1"]))
    yield graph(dict(i=port("Input", 2, 2), f=["Linear", "weight 2 3 2 : 1 0.5 -1"], n=IF))
    convolution = ["Conv2d", "weight 2 1 2 2 : 1 -1 2", "bias 2 : 0", *WINDOW, "groups : 2"]
    flatten = ["Flatten", "start_dim : 0", "end_dim : -1"]
    for pool in ("SumPool2d", "AvgPool2d"):
        pooling = [pool, "kernel_size : 2", *WINDOW]
        yield graph(dict(i=port("Input", 2, 4, 5), c=convolution, p=pooling, f=flatten, n=IF))
    row = ["Conv1d", "weight 1 2 3 : 1", "stride : 1", "padding = same", "dilation : 2"]
    yield graph(dict(c=[*row, "input_shape : 5"], f=[*flatten, "input_type 2 : 1 5"], n=IF))


def tangle(rng):
    """Nodes of one size may be joined in any way, which mutations of text seldom find."""
    kinds = [
        *[IF, LIF, ["CubaLIF", *CURRENT, *LEAKY, *FIRING]] * 2,
        ["LI", "tau 3 : 3", *LEAKY],
        ["Threshold", "threshold 3 : 0.5"],
        *[["Affine", "weight 3 3 : 2 -0.4 0 0.6", "bias : 0.1"]] * 4,
        *(["Delay", f"delay 3 : 0 1 {longest}"] for longest in (2, 3, 62, 1e5)),
    ]
    nodes = {rng.choice("ir"): port("Input", 3), "a": LIF}
    nodes |= {name: rng.choice(kinds) for name in "bcde"} | {"o": port("Output", 3)}
    edges = [
        f"{rng.choice(list(nodes)[:-1])} {rng.choice('abcde')}" for _ in range(rng.randrange(4))
    ]
    return graph(nodes, " ".join(edges))


def write(folder):
    tangles = (tangle(random.Random(seed)) for seed in range(24))
    # It sets the first byte to what it is, for mutations to move.
    damaged = [*next(graphs()), "! 0 137"]
    for index, lines in enumerate([*graphs(), *tangles, damaged]):
        (folder / f"{index}.txt").write_text("\n".join(lines))

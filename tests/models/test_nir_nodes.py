"""Every type of NIR node, as the nir package writes it, against PyTorch and NumPy."""

import itertools

import h5py
import nir
import numpy as np
import pytest
import torch
from torch.nn import functional

N1 = ("--chip", "catalyst-n1")
DT, STEPS = 1e-3, 120


def normal(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape)


def spikes(*shape):
    return (np.random.default_rng(0).random(shape) < 0.2).astype("f4")


def graph(shape_in, shape_out, nodes, more_edges=()):
    """A chain, less any nodes whose names begin with an underscore."""
    nodes = {"in": nir.Input(np.array(shape_in)), **nodes, "out": nir.Output(np.array(shape_out))}
    chain = itertools.pairwise(name for name in nodes if name[0] != "_")
    return nir.NIRGraph(nodes, [*chain, *more_edges], type_check=False)


@pytest.fixture
def save(tmp_path):
    def write(model):
        nir.write(tmp_path / "graph.nir", model)
        return tmp_path / "graph.nir"

    return write


@pytest.fixture
def run(tilewright, save):
    return lambda model, x, *flags: tilewright.run(save(model), {"in": x}, "--dt", DT, *flags)[0][0]


def convolution(shape, weight, stride, padding, dilation, groups):
    bias, one_axis = normal(len(weight)), len(shape) == 2
    make, apply = (nir.Conv1d, functional.conv1d) if one_axis else (nir.Conv2d, functional.conv2d)
    node = make(
        shape[1] if one_axis else shape[1:], weight, stride, padding, dilation, groups, bias
    )
    arguments = (torch.tensor(weight), torch.tensor(bias), stride, padding, dilation, groups)
    return shape, node, lambda x: apply(x, *arguments)


WINDOW = (np.array([3, 2]), np.array([2, 1]), np.array([1, 0]))
STATELESS = [
    ((5,), nir.Linear(normal(3, 5)), lambda x: x @ torch.tensor(normal(3, 5).T)),
    ((5,), nir.Affine(normal(3, 5), normal(3)), lambda x: x.numpy() @ normal(3, 5).T + normal(3)),
    (
        (2, 5),
        nir.Affine(normal(2, 3, 5), normal(3)),
        lambda x: np.einsum("boi,tbi->tbo", normal(2, 3, 5), x.numpy()) + normal(3),
    ),
    ((2, 3), nir.Scale(normal(2, 3)), lambda x: x.numpy() * normal(2, 3)),
    ((4,), nir.Threshold(normal(4)), lambda x: x.numpy() > normal(4)),
    ((2, 3, 4), nir.Flatten({"input": np.array([2, 3, 4])}, 0, 1), lambda x: x.flatten(1, 2)),
    ((2, 7, 6), nir.AvgPool2d(*WINDOW), lambda x: functional.avg_pool2d(x, *map(tuple, WINDOW))),
    (
        (2, 7, 6),
        nir.SumPool2d(*WINDOW),
        lambda x: 6 * functional.avg_pool2d(x, *map(tuple, WINDOW)),
    ),
    (
        (1, 5, 9),
        nir.AvgPool2d(np.array([4, 2]), np.array([3, 4]), np.array([2, 1])),
        lambda x: functional.avg_pool2d(x, (4, 2), (3, 4), (2, 1)),
    ),
    convolution((4, 11), normal(6, 2, 3), 2, 1, 2, 2),
    convolution((4, 9, 8), normal(6, 2, 3, 2), (2, 1), (1, 2), (1, 3), 2),
    convolution((2, 6, 5), normal(3, 2, 4, 3), 1, "same", 1, 1),
    convolution((2, 6, 5), normal(3, 2, 2, 3), 2, "valid", 1, 1),
]


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(("shape", "node", "oracle"), STATELESS)
def test_stateless_nodes(run, shape, node, oracle):
    x = normal(4, *shape)
    want = np.asarray(oracle(torch.tensor(x)))
    got = run(graph(shape, want.shape[1:], {"node": node}), x)
    np.testing.assert_allclose(got, want, atol=1e-5)


def neuron(kind, size=6):
    def spread(low, high):
        return np.linspace(low, high, size)

    fields = {"r": spread(2, 4) if "L" in kind else spread(150, 250)}
    if "L" in kind:
        fields |= {
            "tau_mem" if "Cuba" in kind else "tau": spread(4e-3, 2e-2),
            "v_leak": spread(-0.1, 0.3),
        }
    if "Cuba" in kind:
        fields |= {"tau_syn": spread(2e-3, 5e-3), "w_in": spread(1, 1.5)}
    if "F" in kind:
        fields |= {"v_threshold": spread(0.8, 1.3), "v_reset": spread(-0.2, 0.1)}
    return getattr(nir, kind)(**fields)


def euler(node, inputs, feedback=None):
    v = current = out = np.zeros_like(node.r)
    for x in inputs:
        x = x if feedback is None else x + feedback @ out
        if hasattr(node, "tau_syn"):
            x = current = current + DT / node.tau_syn * (node.w_in * x - current)
        tau = getattr(node, "tau", getattr(node, "tau_mem", None))
        out = v = v + (
            DT * node.r * x if tau is None else DT / tau * (node.v_leak - v + node.r * x)
        )
        if hasattr(node, "v_threshold"):
            out = v > node.v_threshold
            v = np.where(out, node.v_reset, v)
        yield out


@pytest.mark.parametrize("kind", ["I", "IF", "LI", "LIF", "CubaLI", "CubaLIF"])
@pytest.mark.parametrize(
    "x", [spikes(STEPS, 9), 0.2 + 0.3 * normal(STEPS, 9)], ids=["spikes", "real"]
)
def test_neurons_on_the_host_and_on_n1(run, kind, x):
    weight, bias, node = 0.4 + 0.5 * normal(6, 9), 0.2 + 0.1 * normal(6), neuron(kind)
    model = graph([9], [6], {"fc": nir.Affine(weight, bias), "cell": node})
    want = np.array(list(euler(node, x @ weight.T + bias)))
    np.testing.assert_allclose(run(model, x), want, atol=1e-5)
    got = run(model, x, *N1)
    if "F" in kind:
        assert want.sum() > 30 and np.abs(got.cumsum(0) - want.cumsum(0)).max() <= 1
        assert (got.argmax(0) == want.argmax(0)).sum() >= 5  # rounding may move a first spike
    else:
        np.testing.assert_allclose(got, want, atol=0.02 * np.abs(want).max())


def test_nested_graphs_and_feedback(run):
    node, feedback, x = neuron("LIF"), normal(6, 6), 3 * spikes(STEPS, 6)
    loop = graph(
        [6],
        [6],
        {"cell": node, "_back": nir.Linear(feedback)},
        [("cell", "_back"), ("_back", "cell")],
    )
    model = graph([6], [6], {"outer": graph([6], [6], {"inner": loop})})
    assert np.array_equal(run(model, x), list(euler(node, x, feedback)))


def repeater(size, threshold=0.5):
    """It fires in each step in which its input is above the threshold."""
    ones = np.ones(size)
    return nir.LIF(tau=DT * ones, r=ones, v_leak=0 * ones, v_threshold=threshold * ones)


@pytest.mark.parametrize("chip", [(), N1])
def test_delays_and_parallel_paths_keep_their_timing(run, chip):
    lags, x = np.array([0, 1, 5, 40]), spikes(3, STEPS, 4)
    nodes = {"first": repeater(4), "wait": nir.Delay(lags * DT), "both": repeater(4, 2.5)}
    model = graph([4], [4], nodes, [("in", "both"), ("in", "both")])
    late = np.stack(
        [np.pad(x[..., k], [(0, 0), (lag, 0)])[:, :STEPS] for k, lag in enumerate(lags)], -1
    )
    assert np.array_equal(run(model, x, "--batched", *chip), x * late)


def test_the_host_finishes_what_follows_the_last_neurons(tilewright, save):
    nodes = {"cell": repeater(4), "fc": nir.Linear(normal(2, 4)), "cut": nir.Threshold(np.zeros(2))}
    x = spikes(STEPS, 4)
    (got,), report = tilewright.run(save(graph([4], [2], nodes)), {"in": x}, "--dt", DT, *N1)
    assert np.array_equal(got, x @ normal(2, 4).T > 0)
    assert report["host_layers"] == ["fc", "cut"]


@pytest.mark.parametrize("compression", [None, "gzip", "lzf", "szip"])
def test_each_compression_that_the_package_writes(tilewright, tmp_path, compression):
    weight, x, path = normal(40, 64).round(), normal(3, 64), tmp_path / "graph.nir"
    nir.write(path, graph([64], [40], {"fc": nir.Linear(weight)}), compression=None)
    with h5py.File(path, "r+") as file:  # szip takes no array as small as a shape
        del file["node/nodes/fc/weight"]
        stored = file.create_dataset("node/nodes/fc/weight", data=weight, compression=compression)
        file.flush()
        assert (stored.id.get_storage_size() < weight.nbytes) == bool(compression)
    (got,), _ = tilewright.run(path, {"in": x}, "--dt", DT)
    np.testing.assert_allclose(got, x @ weight.T, atol=1e-5)


def test_storage_that_needs_another_file_or_a_plugin(tilewright, save):
    path = save(graph([2], [2], {"fc": nir.Linear(np.eye(2))}))
    layout = h5py.VirtualLayout((2, 2), "f8")
    layout[:] = h5py.VirtualSource("other.h5", "weight", (2, 2))
    with h5py.File(path, "r+") as file:
        del file["node/nodes/fc/weight"]
        file["node/nodes/fc"].create_virtual_dataset("weight", layout)
    assert "'weight' is kept in another file" in tilewright.refuses("inspect", path)
    with h5py.File(path, "r+") as file:
        del file["node/nodes/fc/weight"]
        blosc = dict(compression=32001, allow_unknown_filter=True)
        file["node/nodes/fc"].create_dataset("weight", (2, 2), "f8", **blosc)
    assert "filter 32001; save it with gzip" in tilewright.refuses("inspect", path)


def test_loose_ends_get_the_ports_that_the_package_gives_them(tilewright, save):
    nodes = {"fc": nir.Linear(normal(2, 4)), "twice": nir.Scale(np.full(2, 2.0))}
    nodes |= {"output_twice": nir.Output(np.array([2]))}
    path = save(nir.NIRGraph(nodes, [("fc", "twice"), ("fc", "output_twice")], type_check=False))
    names = {node["name"] for node in tilewright.json("inspect", path)["nodes"]}
    assert names == set(nir.read(path).nodes) > set(nodes)
    x = normal(3, 4)
    outputs, _ = tilewright.run(path, {"input_fc": x}, "--dt", DT)
    np.testing.assert_allclose(outputs, [k * x @ normal(2, 4).T for k in (1, 2)], atol=1e-5)


@pytest.mark.parametrize("chip", [(), N1])
def test_a_graph_of_scalars(run, chip):
    one, x = np.float32(1), spikes(STEPS)
    cell = nir.LIF(tau=DT * one, r=one, v_leak=0 * one, v_threshold=one / 2, v_reset=0 * one)
    assert np.array_equal(run(graph([], [], {"cell": cell}), x, *chip), x)


def test_n1_differs_from_floating_point_only_by_its_integers(run):
    """With 1024 units for a threshold, and a current whose decay leaves +1 of a negative value."""
    first, second, x = 0.2 + normal(2, 8, 6) / 3, 0.2 + normal(5, 16) / 3, spikes(STEPS, 2, 6)
    cell = nir.IF(r=np.full(5, 1 / DT), v_threshold=np.ones(5))
    nodes = {"a": nir.Linear(first), "b": nir.Linear(second), "cell": cell}
    weight = np.round(1024 * second @ torch.block_diag(*torch.tensor(first)).numpy()).astype(int)
    want, u, v = [], np.zeros(5, int), 0
    for given in x.reshape(STEPS, -1).astype(int) @ weight.T:
        whole, rest = np.divmod(4095 * u, 4096)
        u = u - whole - np.sign(u) * (rest > 0) + given
        want.append(v + u > 1024)
        v = np.where(want[-1], 0, np.maximum(v + u, -32768))
    got = run(graph([2, 6], [5], nodes), x, *N1, "--resolution", 1024)
    assert got.sum() > 30 and np.array_equal(got, want)


def slow(tau):
    return nir.LIF(tau=np.full(6, tau), r=np.ones(6), v_leak=np.zeros(6), v_threshold=np.ones(6))


@pytest.mark.parametrize(
    ("node", "edges", "cause"),
    [
        (neuron("LI"), [], "it feeds neurons"),
        (nir.Threshold(np.ones(6)), [], "it feeds neurons"),
        (nir.Delay(np.full(6, 64 * DT)), [], "a delay of 64 steps"),
        (nir.Delay(np.full(6, 1e5 * DT)), [], "a delay of 100000 steps"),
        (nir.Scale(np.ones(6)), [("odd", "odd")], "a cycle with no spiking node"),
        (slow(DT * 9000), [], "over 8192 steps"),
    ],
)
def test_what_n1_cannot_represent(tilewright, save, node, edges, cause):
    path = save(graph([6], [6], {"odd": node, "cell": repeater(6)}, edges))
    message = tilewright.refuses("sim", path, "--dt", DT, *N1)
    assert "node 'odd'" in message and "N1 cannot represent it" in message and cause in message


def test_sizes_that_differ(tilewright, save):
    path = save(graph([5], [6], {"cell": repeater(6)}))
    assert "node 'cell' (LIF): it takes 6 elements, but 'in' gives 5" in tilewright.refuses(
        "inspect", path
    )

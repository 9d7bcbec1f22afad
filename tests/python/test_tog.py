"""Simulating Tile Operation Graphs."""

import csv
import json
import os
import random
import threading
from collections import OrderedDict

import numpy as np
import pytest
import tog_oracle
from tog_graphs import (
    ACCUMULATION,
    CONFIG,
    INNER,
    MATMUL,
    OUTER,
    PLAIN,
    VECTOR,
    Node,
    addresses,
    compute,
    gemm,
    load,
    loop,
    model,
    once,
    save,
    store,
    tile,
    wait,
)
from tog_random import random_case

ROW, BLOCK = tile([8], [1]), tile([64, 128], [128, 1])
INSTRUCTIONS = ("movin", "movout", "comp_gemm", "comp_vector", "bar")
CACHE = {"l2d_type": "datacache", "l2d_config": "S:4:128:8,32,L:T:m:W:L,A:192:4,32:0,32"}


@pytest.fixture
def sim(tilewright, tmp_path):
    def run(top, attributes=None, *flags, **config):
        return tilewright.json("sim", *save(tmp_path, model(top), attributes, **config), *flags)

    return run


@pytest.mark.parametrize("prefix, flags", [("scaled_", []), ("", ["--byte-offsets"])])
def test_recorded_results_of_togsim(tilewright, shared, prefix, flags):
    cases = shared / "reference/tog"
    for row in csv.DictReader((cases / "expected.csv").read_text().splitlines()):
        stem = cases / row["name"]
        files = [f"{stem}.onnx", "--attributes", f"{stem}.attr.json"]
        got = tilewright.json("sim", *files, "--chip", f"{stem}.config.json", *flags)
        assert got["instructions"] == {key: int(row[key]) for key in INSTRUCTIONS}
        for key in "dram_read_bytes", "dram_write_bytes":
            assert got[key] == int(row[prefix + key])
        assert got["numa_requests"] == {k: int(row[f"numa_{k}"]) for k in ("local", "remote")}
        assert got["cycles"] == pytest.approx(int(row[f"{prefix}total_cycles"]), rel=0.03)


@pytest.mark.parametrize("seed", range(8))
def test_against_moving_every_request(tilewright, tmp_path, seed):
    top, attributes, config = random_case(seed, 32)
    want = tog_oracle.simulate(top, attributes, config, 32)
    args = save(tmp_path, model(top, edge=32), attributes, **config)
    got = tilewright.json("sim", *args)
    assert got["instructions"] == {key: want[key] for key in INSTRUCTIONS}
    assert got["dram_read_bytes"] == 32 * want["reads"]
    assert got["dram_write_bytes"] == 32 * want["writes"]
    assert got["cycles"] == pytest.approx(want["cycles"], rel=0.03)
    assert got["cycles"] == sum(got["cycles_by_cause"].values())
    assert tilewright.json("sim", *args, "--exact") == got


@pytest.mark.parametrize(
    "top, cycles",
    [
        (once(compute(VECTOR, 1000)), 1003),
        (once(load("A", ROW, {})), 127),
        (once(compute(VECTOR, 100), compute(VECTOR, 100, 30)), 173),
        (once(compute(VECTOR, 100), compute(VECTOR, 100, 900)), 104),
        (loop("i", 0, OUTER, compute(VECTOR, 1000)), 1),
        (compute(VECTOR, 1000), 1),
    ],
)
def test_cycles_of_small_kernels(sim, top, cycles):
    assert sim(top)["cycles"] == cycles


def test_a_cache_hit_does_not_end_an_earlier_trips_wait(tilewright, tmp_path):
    """Trip 0 misses and the others hit, so they land first."""
    step = [load("A", ROW, {"k": 0}, is_async=1), wait("A", {"k": -1, "0": 1}, after=(1,))]
    graph = model(once(loop("k", 3, ACCUMULATION, *step), compute(VECTOR, 2000)))
    cached = {"address_info": {"A": 0}, "sram_alloc": {"A": [0, 1 << 20]}}
    cache = {"l2d_type": "datacache", "l2d_config": "S:2:128:2,32,L:B:m:W:L,A:1:4,32:0,32"}
    args = save(tmp_path, graph, cached, dram_latency=1000, **cache)
    got = tilewright.json("sim", *args)
    assert got["cycles"] > 1000 + 2000
    assert got == tilewright.json("sim", *args, "--exact")


def test_requests_that_crowd_one_channel(sim):
    top = once(load("A", tile([300], [1 << 16]), {}), load("B", BLOCK, {}))
    want = tog_oracle.simulate(top, addresses("ABC"), CONFIG, 128)["cycles"]
    assert want > 450
    assert sim(top)["cycles"] == pytest.approx(want, rel=0.01)


def test_bytes_are_the_distinct_requests_of_any_tile(sim):
    rng, loads, requests = random.Random(1), [], 0
    for number in range(200):
        rank, size, offset = rng.randint(1, 4), rng.choice([1, 2, 4, 8]), rng.randint(0, 99)
        sizes = [rng.randint(1, 9) for _ in range(rank)]
        strides = [rng.choice([0, 1, 1, 2, 5, 9, 40, 300, -1, -33]) for _ in range(rank)]
        places = offset + np.tensordot(strides, np.indices(sizes), 1)
        requests += len(np.unique(places * size // 32))
        box = tile(sizes, strides)
        loads.append(load("A", box, {"c1": offset}, {"i": number}, element_size=size))
    assert sim(loop("i", 2, OUTER, *loads, start=1))["dram_read_bytes"] == 32 * requests


def test_a_long_loop_is_not_expanded(sim):
    trips = 1 << 17
    body = loop("k", trips, ACCUMULATION, loop("x", 1 << 8, INNER), compute(VECTOR, 10))
    assert sim(once(body))["instructions"]["comp_vector"] == trips


def test_a_repeated_key_drops_a_load_with_a_warning(tilewright, tmp_path):
    args = save(tmp_path, model(once(loop("j", 4, PLAIN, load("A", ROW, {"j": 64})))))
    done = tilewright.attempt("sim", *args, "--json")
    assert json.loads(done.stdout)["instructions"]["movin"] == 1
    assert "'load_node3' is dropped" in done.stderr


def test_the_oldest_dialect_with_symbolic_ends(sim):
    box, moves = tile([16, 16], [64, 1]), {"m": 64, "n": 1}
    old = {"tile_stride": None, "loop_stride_list": None, "stride_list": [64, 1]}

    def nest(end, **fields):
        inner = loop("n", 64, OUTER, load("A", box, moves, **fields), stride=16)
        return loop("m", end, OUTER, inner, stride=16)

    assert sim(nest(-1, **old), addresses("A") | {"symbol_info": {"-1": 48}}) == sim(nest(48))


def test_the_newest_dialect(tilewright, tmp_path, sim):
    want = sim(once(load("A", BLOCK, {})))
    graph = save(tmp_path, model(once(load("A", BLOCK, {}, element_size=32))))[0]
    (tmp_path / "a.yml").write_text("address_info:\n  A: 68719476736\nzero_skip: {}\n")
    (tmp_path / "c.yml").write_text("".join(f"{key}: {value}\n" for key, value in CONFIG.items()))
    args = ["sim", graph, "--attributes", tmp_path / "a.yml", "--chip", tmp_path / "c.yml"]
    got = tilewright.json(*args, "--element-bits")
    assert (got["cycles"], got["dram_read_bytes"]) == (want["cycles"], 32768)
    assert tilewright.json(*args)["dram_read_bytes"] == 32768
    assert tilewright.json(*args, "--element-bytes")["dram_read_bytes"] == 8 * 32768
    save(tmp_path, model(once(load("A", BLOCK, {}, element_size=16))))
    assert tilewright.json(*args)["dram_read_bytes"] == 16384
    save(tmp_path, model(once(load("A", BLOCK, {}, element_size=8))))
    assert "may be bits" in tilewright.attempt(*args).stderr
    assert tilewright.attempt(*args, "--element-bytes").stderr == ""
    save(tmp_path, model(once(load("A", BLOCK, {}, element_size=4))))
    assert "'load_node2': its element size" in tilewright.attempt(*args, "--element-bits").stderr


def test_addresses_may_be_hexadecimal(sim):
    top = once(load("A", ROW, {}))
    assert sim(top, {"address_info": {"A": "0x1C"}})["dram_read_bytes"] == 64
    assert sim(top, {"address_info": {"A": "0x20"}})["dram_read_bytes"] == 32


def test_whole_numbers_may_have_a_decimal_point(sim):
    top = once(load("A", ROW, {}))
    assert sim(top, {"address_info": {"A": 64.0}}, dram_latency=200.0)["cycles"] == 227


@pytest.mark.parametrize(
    "name, text, args",
    [
        ("c.yaml", "base: tpu-v1\n", ["gemm:8x8x8", "--chip"]),
        ("t.csv", "Layer,M,N,K,\nfirst,8,8,8,\n", ["--chip", "tpu-v1"]),
    ],
)
def test_looking_for_our_files_leaves_a_pipe_unread(tilewright, tmp_path, name, text, args):
    path = tmp_path / name
    path.write_text(text)
    want = tilewright.json("sim", *args, path)
    path.unlink()
    os.mkfifo(path)
    threading.Thread(target=path.write_text, args=[text], daemon=True).start()
    assert tilewright.json("sim", *args, path, timeout=20) == want


def test_indirect_transfers_read_their_files_in_the_order_of_expansion(tmp_path, sim):
    (tmp_path / "indirect_access").mkdir()
    files = [np.random.default_rng(n).integers(0, 40 * (n + 1), 8, np.uint64) for n in range(4)]
    for number, indices in enumerate(files):
        indices.tofile(tmp_path / f"indirect_access/indirect_index{number}.raw")
    body = [make("A", ROW, {}, indirect_mode=1) for make in (load, store)]
    got = sim(loop("i", 2, OUTER, *body))
    requests = [len(np.unique((indices + np.arange(8, dtype=np.uint64)) // 8)) for indices in files]
    assert got["dram_read_bytes"] == 32 * sum(requests[::2])
    assert got["dram_write_bytes"] == 32 * sum(requests[1::2])


@pytest.mark.parametrize("tag", [{"0": 1}, {"i": 1}])
def test_zero_tiles_skip_their_loads_and_products(tmp_path, sim, tag):
    (tmp_path / "dma_access").mkdir()
    np.array([5, 0, 6], np.int64).tofile(tmp_path / "dma_access/sparse_tile.raw")
    step = [
        load("A", BLOCK, {"k": 8192}, tag, is_async=1),
        wait("A", {"k": -1} | tag, after=(1,)),
        compute(MATMUL, 1000, after=(1,)),
        compute(VECTOR, 5, after=(2,)),
    ]
    pinned_backwards = addresses("A") | {"subgraph_map": {"0": 1, "1": 0}}
    top = loop("i", 2, OUTER, loop("k", 4, ACCUMULATION, *step))
    got = sim(top, pinned_backwards, num_cores=2)
    assert got["instructions"] == dict(zip(INSTRUCTIONS, (8, 0, 5, 8, 8), strict=True))
    assert got["skipped_instructions"] == {"movin": 3, "comp": 3}
    assert got["dram_read_bytes"] == 5 * 32768
    arrays = [row for row in got["units"] if row["unit"].startswith("array")]
    assert sum(row["active_cycles"] for row in arrays if row["core"] == 1) == 3000


@pytest.mark.parametrize("eviction", "LF")
def test_the_cache_against_a_list_of_lines(sim, eviction):
    rng, lines, missed, loads = random.Random(2), OrderedDict(), 0, []
    for number in range(300):
        first, count = rng.randrange(900), rng.randint(1, 40)
        box = tile([32 * count], [1])
        loads.append(load("A", box, {"c32": first}, {"i": number}, after=(1,) * bool(number)))
        for line in range(first, first + count):
            missed += line not in lines
            lines[line] = None
            if eviction == "L":
                lines.move_to_end(line)
            if len(lines) > 16 * 4 * 8:
                lines.popitem(last=False)
    top = loop("i", 2, OUTER, *loads, start=1)
    plan = addresses("A") | {"sram_alloc": {"A": [1 << 36, 2 << 36]}}
    cache = CACHE | {"l2d_config": CACHE["l2d_config"].replace(",L:", f",{eviction}:")}
    got, uncached = sim(top, plan, **cache), sim(top, plan)
    assert got["dram_read_bytes"] == got["l2"]["missed_bytes"] == 128 * missed
    assert got["l2"]["hit_bytes"] == uncached["dram_read_bytes"] - 128 * missed
    assert got["cycles"] < uncached["cycles"] == sim(top, addresses("A"), **cache)["cycles"]


@pytest.mark.parametrize(
    "policy, read, written", [("T", 0, 32768), ("B", 0, 0), ("E", 32768, 32768)]
)
def test_write_policies(sim, policy, read, written):
    top = once(store("A", BLOCK, {}), load("A", BLOCK, {}, after=(1,)))
    plan = addresses("A") | {"sram_alloc": {"A": [1 << 36, 1 << 36]}}
    cache = CACHE | {"l2d_config": CACHE["l2d_config"].replace(":T:", f":{policy}:")}
    got = sim(top, plan, **cache)
    assert (got["dram_read_bytes"], got["dram_write_bytes"]) == (read, written)


def test_ramulator_and_booksim_run_on_our_models_and_say_so(sim):
    top, others = gemm(256, 256, 256, 128, 128, True), {"icnt_type": "booksim2"}
    got = sim(top, dram_type="ramulator2", ramulator_config_path="x/DDR4.yaml", **others)
    assert all(word in " ".join(got["notes"]) for word in ("Ramulator", "ddr4", "BookSim"))
    assert got["cycles"] > sim(top)["cycles"]


def chip_of(tilewright, folder, **config):
    stated = {key: value for key, value in (CONFIG | config).items() if value is not None}
    (folder / "config.json").write_text(json.dumps(stated))
    return tilewright("chips", folder / "config.json")


@pytest.mark.parametrize(
    "standard, rate, bits, levels, request_bytes, gigabytes",
    [
        ("DDR4", 2400, 64, [1, 2, 4], 64, 19.2),
        ("HBM2", 1600, 64, [1, 2, 4], 32, 25.6),
        ("LPDDR5", 6400, 16, [1, 1, 4], 32, 12.8),
    ],
)
def test_ramulators_file_gives_what_the_configuration_leaves_out(
    tilewright, tmp_path, standard, rate, bits, levels, request_bytes, gigabytes
):
    config = {"dram_type": "ramulator2", "ramulator_config_path": "memory.yaml"}
    config |= {"dram_freq_mhz": None, "dram_req_size_byte": None}
    dram = {"impl": standard, "org": {"count": levels}, "timing": [rate, 4], "channel_width": bits}
    memory = {"memory_system": {"controllers": [{"dram": dram}]}}
    (tmp_path / "memory.yaml").write_text(json.dumps(memory))
    got = chip_of(tilewright, tmp_path, **config)
    assert f"burst: {request_bytes} B" in got and f"type: {standard.lower()}" in got
    assert f"bandwidth: {16 * gigabytes:g} GB/s" in got
    (tmp_path / "memory.yaml").unlink()
    assert "memory.yaml is not one" in tilewright.refuses("chips", tmp_path / "config.json")


def test_the_simple_dram_has_defaults_and_a_cap(tilewright, tmp_path, sim):
    stated = chip_of(tilewright, tmp_path)
    assert chip_of(tilewright, tmp_path, dram_freq_mhz=None, dram_req_size_byte=None) == stated
    top = once(load("A", tile([1 << 22], [1]), {}))
    for cap in {"dram_bandwidth_gbps_total": 40}, {"dram_bandwidth_gbps_per_channel": 2.5}:
        assert sim(top, **cap)["seconds"] == pytest.approx((4 << 22) / 40e9, rel=0.001)


def test_a_request_file(tilewright, tmp_path):
    two = {"num_cores": 2, "num_partition": 2, "partition": {"core_0": 0, "core_1": 1}}
    save(tmp_path, model(once(compute(VECTOR, 1000))), **two)
    launch = "LAUNCH_KERNEL,0,0,{},kernel.onnx,attribute/0,{}\n".format
    text = (
        "A title\n# a comment\n"
        + launch(0, 0)
        + launch(1, 500)
        + "DEVICE_SYNC,0,0,0,,,0\n"
        + launch(0, 0)
    )
    (tmp_path / "a.trace").write_text(text)
    args = ["sim", tmp_path / "a.trace", "--chip", tmp_path / "config.json"]
    spans = [(row["start"], row["finish"]) for row in tilewright.json(*args)["launches"]]
    assert spans == [(0, 1003), (500, 1503), (1503, 2506)]
    (tmp_path / "a.trace").write_text(text + launch(2, 0))
    assert "a.trace:7:" in tilewright.refuses(*args)
    (tmp_path / "a.trace").write_text(launch(0, 0).replace("KERNEL", "KERNAL"))
    assert "a.trace:1: a line starts with" in tilewright.refuses(*args)
    (tmp_path / "a.trace").write_text("DEVICE_SYNC\n")
    assert "a.trace: no line starts with LAUNCH_KERNEL" in tilewright.refuses(*args)


def test_inspect_prints_the_loop_nest(tilewright, tmp_path):
    top = loop("m", 8, OUTER, load("A", BLOCK, {"m": 3}), compute(MATMUL, 9, 2, after=(1,)))
    assert tilewright.json("inspect", save(tmp_path, model(top))[0])["text"] == (
        "for m in 0 .. 8 step 1 (outer_loop) {  # loop_index_node1\n"
        "  load A[m * 3; 64:128, 128:1] of 4 B, key (0)  # load_node2\n"
        "  matmul 9 cycles, 2 overlapping  # compute_node3 after load_node2\n"
        "}\n"
    )


ASYNC, AWAIT = load("A", ROW, {}, is_async=1), wait("A", {"0": 1})
FAULTS = {
    "node 'warp_node2': there is no node type": once(Node("warp_node", {})),
    "node 'loop_index_node1': torchsim_stride is 0": loop("i", 4, OUTER, stride=0),
    "node 'loop_index_node1': its end is the symbol -2": loop("i", -2, OUTER),
    "node 'loop_index_node1': the first loop must": loop("i", 2, INNER),
    "node 'loop_index_node1': its loops make more": loop("i", 1 << 50, OUTER, compute(0, 1)),
    "node 'loop_index_node1': one subgraph unrolls": once(loop("j", 1 << 50, INNER)),
    "node 'compute_node2': it stands beside": once(compute(0, 1), loop("j", 2, OUTER)),
    "node 'compute_node2': torchsim_cycle is missing": once(compute(0, None)),
    "node 'memory_wait_node2': nothing satisfies": once(AWAIT),
    "node 'memory_wait_node3': nothing satisfies": once(load("A", ROW, {}), AWAIT),
    "node 'memory_wait_node2': nothing satisfies this wait: the load": once(
        AWAIT, ASYNC._replace(after=(1,))
    ),
    "node 'load_node2': its address overflows": loop("i", 9, OUTER, load("A", ROW, {"i": 1 << 60})),
    "node 'load_node2': it reaches the negative": once(load("A", ROW, {"c1": -(1 << 40)})),
    "node 'load_node2': 'j' is not the variable": once(load("A", ROW, {"j": 1})),
    "node 'load_node2': its tile has more than": once(load("A", tile([1 << 30], [99]), {})),
    "indirect_index0.raw": once(load("A", ROW, {}, indirect_mode=1)),
    "node 'stonne_node2': a stonne_node needs": once(Node("stonne_node", {})),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_bad_graph_names_its_node(tilewright, tmp_path, message):
    refusal = tilewright.refuses("sim", *save(tmp_path, model(FAULTS[message])))
    assert message in refusal and "kernel.onnx: node '" in refusal


@pytest.mark.parametrize(
    "node",
    [
        compute(VECTOR, 1 << 48),
        load("A", tile([1 << 58], [1]), {}),
        store("A", tile([1 << 58], [1]), {}),
    ],
)
def test_an_endless_run_is_refused(tilewright, tmp_path, node):
    assert "2^49 cycles" in tilewright.refuses("sim", *save(tmp_path, model(once(*[node] * 9))))


def test_an_empty_file_of_zero_tiles(tmp_path, sim):
    (tmp_path / "dma_access").mkdir()
    (tmp_path / "dma_access/sparse_tile.raw").touch()
    assert sim(once(load("A", ROW, {})))["cycles"] == 127


def test_broken_nesting_and_edges(tilewright, tmp_path):
    unclosed, dangling = model(once(ASYNC)), model(once(ASYNC))
    del unclosed.graph.node[-1]
    dangling.graph.node[1].input.append("nowhere")
    assert "'loop_index_node1': no loop_end" in tilewright.refuses("sim", *save(tmp_path, unclosed))
    assert "'load_node2': its input" in tilewright.refuses("sim", *save(tmp_path, dangling))


@pytest.mark.parametrize(
    "command", [["sim"], ["compare", "--chip", "tpu-v3"], ["sweep", "--vary", "cores=1,2"]]
)
def test_an_unknown_tensor_is_a_warning_that_names_its_node(tilewright, tmp_path, command):
    done = tilewright.attempt(*command, *save(tmp_path, model(once(load("Z", ROW, {})))))
    assert done.returncode == 0
    assert (done.stdout + done.stderr).count("node 'load_node2': the tensor 'Z'") == 1


@pytest.mark.parametrize("subgraph, warns", [("1", False), ("2", True)])
def test_a_pin_past_the_last_subgraph(tilewright, tmp_path, subgraph, warns):
    args = save(tmp_path, model(loop("i", 2, OUTER)), {"subgraph_map": {subgraph: 0}})
    assert ("has no effect" in tilewright.attempt("sim", *args).stderr) == warns


@pytest.mark.parametrize(
    "attributes, config, message",
    [
        ({"address_info": {"A": (1 << 64) - 1}}, {}, "'load_node2': its address overflows"),
        ({"sram_alloc": {"A": [4096, 64]}}, {}, "'A' ends before it starts"),
        (None, {"dram_latency": 2.5}, "dram_latency must be a whole number"),
        ({"adress_info": {}}, {}, "address_info"),
        ({"address_numa_stride": {"A": [0]}}, {}, "'load_node2': address_numa_stride"),
        ({"subgraph_map": {"0": 1}}, {}, "pins subgraph 0 to core 1"),
        (None, {"dram_channels": 24}, "dram_channels must"),
        (None, {"dram_type": "ramulator"}, "ramulator2"),
        (None, {"dram_req_size_byte": 48}, "power of two"),
        (None, {"core_type": ["stonne"]}, "no dense core"),
        (None, CACHE | {"l2d_config": "S:0"}, "l2d_config must be like"),
    ],
)
def test_bad_attributes_and_configurations(tilewright, tmp_path, attributes, config, message):
    args = save(tmp_path, model(once(load("A", ROW, {"i": 1}))), attributes, **config)
    assert message in tilewright.refuses("sim", *args)


@pytest.mark.parametrize(
    ("pins", "cores"), [({"0": 0, "1": 0}, 1), ({"0": 0, "1": 0, "2": 1, "3": 1}, 2)]
)
def test_pins_count_from_each_launch_or_across_them(tilewright, tmp_path, pins, cores):
    args = save(tmp_path, model(loop("i", 2, OUTER, compute(0, 1000))), {"subgraph_map": pins})
    launch = f"LAUNCH_KERNEL,0,0,0,{args[0]},{args[args.index('--attributes') + 1]},0\n"
    (tmp_path / "r.trace").write_text(2 * launch)
    got = tilewright.json("sim", tmp_path / "r.trace", "--chip", "tpu-v3")
    assert got["cycles"] == pytest.approx(4000 / cores, abs=20)

"""Tile programs as TOGs."""

import json

import numpy as np
import onnx
import pytest


@pytest.mark.parametrize(
    "name, chip, flags",
    [
        ("gemm:700x1100x900", "tpu-v3-core", []),
        ("gemm:2048x512x2816", "tpu-v3-core", []),
        ("gemm:1001x999x1003", "tpu-v3", []),
        ("gemm:512x512x512", "tpu-v3", ["--dtype", "bfp4"]),
        ("gemm:200x300x100", "edge-npu", []),
        ("resnet18", "tpu-v3", []),
    ],
)
def test_written_graphs_take_the_time_of_their_program(tilewright, tmp_path, name, chip, flags):
    want = tilewright.json("sim", name, "--chip", chip, *flags)
    tilewright("compile", name, "--chip", chip, *flags, "--emit", "tog", "--out", tmp_path)
    for machine in chip, tmp_path / "config.json":
        done = tilewright.attempt("sim", tmp_path / "requests.trace", "--chip", machine)
        assert done.stderr == ""
        got = tilewright.json("sim", tmp_path / "requests.trace", "--chip", machine)
        assert got["cycles"] == pytest.approx(want["cycles"], rel=0.1)
        # A TOG counts whole requests, which the short rows of a packed type do not fill.
        assert flags or got["dram_read_bytes"] == pytest.approx(want["dram_read_bytes"], rel=0.1)


def test_like_cores_are_subgraphs_of_one_well_formed_kernel(tilewright, tmp_path):
    flags = ["--chip", "tpu-v3", "--emit", "tog", "--out", tmp_path]
    assert tilewright.json("compile", "gemm:1024x1024x1024", *flags)["kernels"] == 1
    written = onnx.load(tmp_path / "kernel_0.onnx")
    assert {entry.key for entry in written.metadata_props} == {
        "systolic_size",
        "stonneGraph",
        "element_size_unit",
    }
    outputs, keys = set(), set()
    for node in written.graph.node:
        fields = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        assert [*node.output] == [fields["torchsim_name"].decode() + "_output"]
        assert outputs >= {*node.input} and len({*node.input}) == len(node.input)
        key = fields.get("torchsim_base_addr"), *fields.get("torchsim_tag_stride_list", [])
        assert (key in keys) == (node.op_type == "memory_wait_node")
        keys |= {key} if node.op_type == "load_node" else set()
        outputs |= {*node.output}
    files = [tmp_path / "kernel_0.onnx", "--attributes", tmp_path / "kernel_0.attr.json"]
    got = tilewright.json("sim", *files, "--chip", "tpu-v3")
    want = tilewright.json("sim", "gemm:1024x1024x1024", "--chip", "tpu-v3")
    assert got["layers"][0]["cores"] == 2
    assert all(got[key] == want[key] for key in ("dram_read_bytes", "dram_write_bytes"))


def test_a_gather_waits_for_its_indices(tilewright, tmp_path):
    make, path = onnx.helper, tmp_path / "lookup.onnx"
    ports = [make.make_tensor_value_info(*port) for port in (("i", 7, [64]), ("y", 1, None))]
    table = onnx.numpy_helper.from_array(np.ones((5000, 64), np.float32), "w")
    nodes = [make.make_node("Gather", ["w", "i"], ["y"])]
    onnx.save(make.make_model(make.make_graph(nodes, "g", ports[:1], ports[1:], [table])), path)
    chip = ["--chip", "tpu-v3-core"]
    tilewright("compile", path, *chip, "--emit", "tog", "--out", tmp_path)
    got = tilewright.json("sim", tmp_path / "requests.trace", *chip)["cycles"]
    assert got == pytest.approx(tilewright.json("sim", path, *chip)["cycles"], rel=0.03)


@pytest.mark.parametrize(("dtype", "size"), [("bf16", 2), ("fp8", 1)])
def test_a_graph_states_its_unit_and_reads_back_alike(tilewright, tmp_path, dtype, size):
    reports, chip = [], "tpu-v3"
    for flags, unit in ([], 8), (["--element-bytes"], 1):
        out = ["--emit", "tog", "--out", tmp_path, *flags]
        tilewright("compile", "gemm:300x200x100", "--chip", chip, "--dtype", dtype, *out)
        load = next(
            n for n in onnx.load(tmp_path / "kernel_0.onnx").graph.node if "load" in n.op_type
        )
        assert {a.name: a.i for a in load.attribute}["torchsim_element_size"] == size * unit
        for ignored in [], ["--element-bits"], ["--element-bytes"]:
            reports.append(
                tilewright.json("sim", tmp_path / "requests.trace", "--chip", chip, *ignored)
            )
    assert len({(each["cycles"], each["dram_read_bytes"]) for each in reports}) == 1


def test_the_files_hold_what_togsim_insists_on(tilewright, tmp_path):
    flags = ["--chip", "tpu-v4", "--emit", "tog", "--out", tmp_path]
    kernels = tilewright.json("compile", "resnet18", *flags)["kernels"]
    config = json.loads((tmp_path / "config.json").read_text())
    assert "dram_num_burst_length" in config
    assert config["l2d_config"].split(",")[2].split(":")[3] in ("W", "N")
    files = [json.loads((tmp_path / f"kernel_{i}.attr.json").read_text()) for i in range(kernels)]
    pinned = [int(number) for each in files for number in each["subgraph_map"]]
    assert pinned == list(range(len(pinned))) and len(pinned) > kernels > 1
    last = [tmp_path / f"kernel_{kernels - 1}.{suffix}" for suffix in ("onnx", "attr.json")]
    assert tilewright.attempt("sim", last[0], "--attributes", last[1], *flags[:2]).stderr == ""

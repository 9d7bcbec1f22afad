"""No command loses a file of the user's, or leaves one of an earlier run among its results."""

import json
import os
import shlex
from pathlib import Path

import numpy as np
import onnx
import pytest
from commands import MESH, MODEL, N1, TPU, write_inputs


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs(tmp_path)


def contents(folder="."):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def tree(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*")}


def write_indirect_inputs():
    Path("base.yaml").write_text("version: 1\nbase: tpu-v3-core\n")
    Path("chip.yaml").write_text("version: 1\nbase: base.yaml\n")
    Path("tenants.csv").write_text("model\nlayers.csv\n")
    model = onnx.load("open.onnx")
    onnx.save(model, "apart.onnx", save_as_external_data=True, location="w.onnx", size_threshold=0)
    Path("soft.csv").symlink_to("base.yaml")
    os.link("base.yaml", "hard.csv")
    np.save("output_0.npy", np.load("x.npy"))
    Path("hbm.bin").write_bytes(bytes(8))
    Path("run").mkdir()
    Path("run/COMPUTE_REPORT.csv").write_text(Path("layers.csv").read_text())


@pytest.mark.parametrize(
    "command",
    [
        f"quantize {MODEL} --out open.onnx",
        f"quantize {MODEL} --out x.npy",
        "quantize apart.onnx --input x.npy --out w.onnx",
        f"train {MODEL} --labels y.npy --out ./open.onnx",
        f"train {MODEL} --labels y.npy --out new.onnx --checkpoint y.npy --restart",
        "train apart.onnx --input x.npy --labels y.npy --out w.onnx",
        f"sim apart.onnx --dim batch=1 {TPU} --csv w.onnx",
        "sim gemm:8x8x8 --chip chip.yaml --write-mapping base.yaml",
        "sim gemm:8x8x8 --chip chip.yaml --csv soft.csv",
        "sim gemm:8x8x8 --chip chip.yaml --csv hard.csv",
        "compare gemm:8x8x8 --chip chip.yaml --chip tpu-v2 --csv base.yaml",
        "sweep gemm:8x8x8 --vary chip=tpu-v2,chip.yaml --csv base.yaml",
        "tenants tenants.csv --chip tpu-v3 --csv layers.csv",
        "run open.onnx --input output_0.npy --out .",
        "run halt.s --chip vtpu --memory hbm.bin --out .",
        "scalesim -c scale.cfg -t run/COMPUTE_REPORT.csv -p . -s N",
    ],
)
def test_no_command_replaces_a_file_that_it_read(tilewright, command):
    write_indirect_inputs()
    before = contents()
    assert "would overwrite the input" in tilewright.refuses(*shlex.split(command), status=2)
    assert {k: v for k, v in contents().items() if not k.endswith(".journal")} == before


@pytest.mark.parametrize(
    "command, name",
    [
        (f"gemm:64x64x64 {MESH} --emit metalium", "CMakeLists.txt"),
        (f"gemm:64x64x64 {TPU} --emit tog", "config.json"),
        (f"gemm:64x64x64 {TPU} --emit tile", "program.tile"),
        ("gemm:20x30x40 --chip vtpu --emit vtpu", "manifest.json"),
        (f"network.json {N1} --emit n1", "placement.csv"),
    ],
)
def test_compile_replaces_only_what_it_generated(tilewright, command, name):
    command, path = ["compile", *shlex.split(command), "--out", "out"], Path("out", name)
    path.parent.mkdir()
    path.write_text("mine")
    assert "no record" in tilewright.refuses(*command) and tree("out") == {name}
    assert path.read_text() == "mine"

    path.unlink()
    tilewright(*command)
    generated = contents("out")
    Path("out/.tilewright-generated").unlink()
    tilewright(*command)  # equal files lose nothing, with or without a record
    assert contents("out") == generated

    path.write_bytes(path.read_bytes().swapcase())
    edited = contents("out")
    assert "has changed since" in tilewright.refuses(*command) and contents("out") == edited


def test_a_reused_project_is_as_a_new_one_beside_the_users_files(tilewright):
    emit = [*shlex.split(MESH), "--emit", "metalium", "--out"]
    tilewright("compile", *shlex.split(MODEL), *emit, "out", "--write-mapping", "out/a.yaml")
    tilewright("compile", "gemm:8x8x8", "--emit", "graph", "--out", "out")
    Path("out/kernels/notes.txt").write_text("mine")
    for out in "out", "new":
        tilewright("compile", "gemm:64x64x64", *emit, out)
    assert tree("out") == tree("new") | {"kernels/notes.txt", "a.yaml", "model.graph"}
    assert all(contents("out")[k] == v for k, v in contents("new").items() if k[0] != ".")


def test_only_unchanged_files_in_the_folder_are_removed(tilewright):
    emit = [*shlex.split(MESH), "--emit", "metalium", "--out", "out"]
    tilewright("compile", *shlex.split(MODEL), *emit)
    edited, path = min(Path("out/kernels").glob("0_*/*.cpp")), Path("out/.tilewright-generated")
    edited.write_text("mine")
    record = json.loads(path.read_text())
    record["files"]["../copy.md"] = record["files"]["README.md"]
    path.write_text(json.dumps(record))
    Path("copy.md").write_bytes(Path("out/README.md").read_bytes())
    assert "has been edited" in tilewright.attempt("compile", "gemm:64x64x64", *emit).stderr
    assert list(edited.parent.iterdir()) == [edited] and Path("copy.md").exists()


def test_run_leaves_no_output_of_an_earlier_run(tilewright):
    run = ["run", "gemm:4x4x4", "--seed", 1, "--out", "out"]
    tilewright(*run, "--grad", "a", "b")
    Path("out/output_7.npy").write_text("mine")
    tilewright.refuses(*run, "--output", "absent")
    assert len(tree("out")) == 4
    tilewright(*run, "--input", "a=out/output_1.npy")
    assert tree("out") == {"output_0.npy", "output_1.npy", "output_7.npy"}
    tilewright(*run)
    assert tree("out") == {"output_0.npy", "output_7.npy"}


def test_a_network_that_does_not_learn_leaves_no_old_weights(tilewright):
    learning = json.loads(Path("network.json").read_text()) | {"learning": {"mode": "stdp"}}
    Path("learning.json").write_text(json.dumps(learning))
    tilewright("run", "learning.json", "--out", "out")
    assert tree("out") == {"spikes.csv", "weights.csv"}
    tilewright("run", "network.json", "--out", "out")
    assert tree("out") == {"spikes.csv"}
    Path("out/weights.csv").write_text("a table of the user's, with another heading\n")
    tilewright("run", "network.json", "--out", "out")
    assert tree("out") == {"spikes.csv", "weights.csv"}


@pytest.mark.parametrize("traces", ["Y", "N"])
def test_scalesim_leaves_no_traces_of_an_earlier_run(tilewright, traces):
    Path("one.csv").write_text("Layer,H,W,R,S,C,M,Stride,\nb,6,6,1,1,5,3,1,\n")
    tilewright("scalesim", "-c", "scale.cfg", "-t", "layers.csv", "-p", "out")
    for out in "out", "new":
        tilewright("scalesim", "-c", "scale.cfg", "-t", "one.csv", "-p", out, "-s", traces)
    assert tree("out") == tree("new") and contents("out") == contents("new")

"""A mistake gets its cause, the right exit status, and no output."""

import shlex

import numpy as np
import pytest
from networks import Network, perceptron


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    good, feed = perceptron(tmp_path / "good.onnx")
    perceptron(tmp_path / "open.onnx", rows="batch")
    (tmp_path / "half.onnx").write_bytes(good.read_bytes()[:2000])
    (tmp_path / "lfs.onnx").write_text("version https://git-lfs.github.com/spec/v1\nsize 1\n")
    (tmp_path / "notes.txt").write_text("no model")
    (tmp_path / "chip.yaml").write_text("version: 1\nbase: tpu-v3\ndram:\n  bandwith: 1 GB/s\n")
    net = Network()
    strange = net.add("Warp", net.add("Weft", net.input("x", feed["x"]), name="a"), name="b")
    net.save(tmp_path / "strange.onnx", strange)
    np.save("x.npy", feed["x"])
    np.save("wide.npy", feed["x"].astype(np.float64))
    np.save("turned.npy", feed["x"].T)
    return tmp_path


REFUSALS = [
    ("sim gone.onnx --chip tpu-v3", ["gone.onnx", "No such file"]),
    ("sim resnet5 --chip tpu-v3", ["resnet5:", "resnet18", "resnet50"]),
    ("sim notes.txt --chip tpu-v3", ["notes.txt", "FILE.onnx"]),
    ("sim half.onnx --chip tpu-v3", ["half.onnx"]),
    ("sim lfs.onnx --chip tpu-v3", ["lfs.onnx", "LFS"]),
    ("sim strange.onnx --chip tpu-v3", ["Warp", "Weft"]),
    ("sim open.onnx --chip tpu-v3", ["batch", "--dim"]),
    ("sim open.onnx --chip tpu-v3 --dim batch=2 --dim bach=2", ["bach"]),
    ("sim good.onnx --chip chip.yaml", ["chip.yaml:4:", "bandwidth"]),
    ("sim good.onnx --chip tpu-v3 --set cores=0", ["cores"]),
    ("sim gemm:70000x70000x70000 --chip tpu-v3", ["dram"]),
    ("sim good.onnx --chip tpu-v3 --output nothing", ["nothing"]),
    ("sim good.onnx --chip tpu-v3 --csv out/a.csv --report notes.txt/b.html", ["notes.txt"]),
    (f"sim good.onnx --chip tpu-v3 --csv a.csv --trace {'long' * 70}", ["too long"]),
    ("run good.onnx --out out", ["'x'", "missing"]),
    ("run good.onnx --out out --input wide.npy", ["'x'", "f64"]),
    ("run good.onnx --out out --input turned.npy", ["'x'", "40"]),
    ("run good.onnx --out out --input y=x.npy", ["'y'"]),
    ("run good.onnx --out out --input x=x.npy --input x=x.npy", ["twice"]),
    ("sweep good.onnx --chip tpu-v3 --vary matrix.row=1,2 --csv out/a.csv", ["matrix.rows"]),
    ("sweep good.onnx --chip tpu-v3 --vary cores=0,-1 --csv out/a.csv", ["no point", "cores"]),
    ("sweep good.onnx --chip tpu-v3 --vary cores=1,2 --journal notes.txt", ["notes.txt"]),
    ("sweep good.onnx --chip tpu-v3 --vary cores=1..999 --vary matrix.rows=1..999", ["--sample"]),
    ("compare good.onnx --chip tpu-v3 --chip tpu-v9", ["tpu-v9"]),
]

MISUSES = [
    ("", ["command"]),
    ("simulate good.onnx", ["simulate", "nearest is 'sim'"]),
    ("quantise good.onnx", ["nearest is 'quantize'"]),
    ("sim good.onnx --JSON", ["--JSON", "nearest is --json"]),
    ("sim good.onnx --hel", ["nearest is --help"]),
    ("--chip tpu-v3 sim good.onnx", ["command must come before --chip"]),
    ("sim gone.onnx --optimizer=adam", ["--optimizer", "nearest is --optimiser"]),
    ("sim good.onnx --chip tpu-v3 --exact=yes", ["--exact is a flag"]),
    ("sim --chip tpu-v3", ["MODEL"]),
    ("sim good.onnx", ["--chip"]),
    ("sim good.onnx --chip", ["--chip needs a value"]),
    ("sim good.onnx open.onnx --chip tpu-v3", ["open.onnx"]),
    ("sim good.onnx --chip tpu-v3 --chip tpu-v2", ["twice"]),
    ("sim good.onnx --chip tpu-v3 --exa", ["--exa"]),
    ("sim good.onnx --chip tpu-v3 --fusion all", ["max, vendor or none"]),
    ("sim good.onnx --chip tpu-v3 --threads 2x", ["--threads"]),
    ("sim good.onnx --chip tpu-v3 --dtype int32", ["bf16"]),
    ("sim open.onnx --chip tpu-v3 --dim batch", ["NAME=N"]),
    ("sim good.onnx --chip tpu-v3 --parameter n=1", ["--parameter", "an ONNX model"]),
    ("sim resnet50 --chip tpu-v3 --input x.npy", ["--input", "a built-in model"]),
    ("sim any.tile --chip tpu-v3 --fusion none", ["--fusion", "a tile program"]),
    ("sim good.onnx --chip tpu-v3 --csv ./good.onnx", ["--csv", "overwrite", "good.onnx"]),
    ("sim good.onnx --chip chip.yaml --write-mapping chip.yaml", ["overwrite", "chip.yaml"]),
    ("sim good.onnx --chip tpu-v3 --csv out/a --trace ./out//a", ["out//a", "two"]),
    ("sim good.onnx --chip tpu-v3 --input x=x.npy --csv x.npy", ["overwrite", "x.npy"]),
    ("sweep good.onnx --chip tpu-v3 --vary cores=1,2 --csv out/a --journal out/a", ["both"]),
    ("run good.onnx --out out --input x.npy --numerics f32", ["--chip"]),
    ("run good.onnx --out out --input x.npy --set cores=2", ["--chip"]),
    ("compile good.onnx --emit tile --out out", ["--chip"]),
    ("compile good.onnx --emit exe --out out", ["tape", "tile"]),
    ("sweep good.onnx --chip tpu-v3 --vary cores=4..1", ["range"]),
    ("sweep good.onnx --chip tpu-v3 --vary cores=1,2 --fusion all --csv a.csv", ["--fusion"]),
]


@pytest.mark.parametrize(
    ("line", "causes", "status"), [(*m, 1) for m in REFUSALS] + [(*m, 2) for m in MISUSES]
)
def test_mistake(tilewright, folder, line, causes, status):
    before = {path: path.stat().st_size for path in folder.rglob("*")}
    done = tilewright.attempt(*shlex.split(line))
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    assert all(cause.lower() in done.stderr.lower() for cause in causes), done.stderr
    assert {path: path.stat().st_size for path in folder.rglob("*")} == before


def test_every_command_explains_each_of_its_options(tilewright):
    overview = tilewright("--help").split("Commands:\n")[1].split("\n\n")[0]
    for command in (line.split()[0] for line in overview.splitlines()):
        text = tilewright(command, "--help")
        assert text.startswith(f"Usage: tilewright {command}")
        lines = text.split("Options:\n")[1].splitlines()
        for line, following in zip(lines, [*lines[1:], ""], strict=True):
            if line.startswith("  -"):
                assert "  " in line.strip() or following.startswith("    "), line

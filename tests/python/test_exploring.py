"""sweep, compare and --what-if, each against single simulations."""

import csv
import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from networks import perceptron

TPU = ("--chip", "tpu-v3-core")
GEMM = "gemm:500x400x300"
COSTS = ("seconds", "energy_joules", "area_mm2")
GRID = ("--vary", "matrix.rows=8..128*4", "--vary", "cores=0,1,3", "--vary", "clock=1..2 GHz")


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_rows_equal_single_simulations_on_any_number_of_threads(tilewright, tmp_path):
    for threads in (1, 3):
        tilewright(
            "sweep", GEMM, *TPU, *GRID, "--threads", threads, "--csv", tmp_path / f"{threads}"
        )
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1", "3"]
    rows, keys = rows_of(tmp_path / "1"), ("matrix.rows", "cores", "clock")
    assert [tuple(row[key] for key in keys) for row in rows] == [
        (side, cores, f"{clock} GHz")
        for side in ("8", "32", "128")
        for cores in "013"
        for clock in "12"
    ]
    for row in rows:
        flags = [f"--set={key}={row[key]}" for key in keys]
        if row["cores"] == "0":
            assert row["cycles"] == "" and row["reason"] in tilewright.refuses(
                "sim", GEMM, *TPU, *flags
            )
        else:
            single = tilewright.json("sim", GEMM, *TPU, *flags)
            assert int(row["cycles"]) == single["cycles"]
            assert float(row["energy_joules"]) == single["energy_joules"]


def test_each_workload_has_its_own_pareto_front(tilewright, tmp_path):
    model, _ = perceptron(tmp_path / "open.onnx", rows="batch")
    grid = (*GRID, "--vary", "dim.batch=1,500,4000", "--vary", "fusion=max,none")
    points = [p for p in tilewright.json("sweep", model, *TPU, *grid)["points"] if not p["reason"]]
    for point in points:
        assert point["macs"] == 1200 * point["dim"]["batch"]
        mine = [point[key] for key in COSTS]
        rivals = [[p[key] for key in COSTS] for p in points if p["dim"] == point["dim"]]
        beaten = any(r != mine and all(map(float.__le__, r, mine)) for r in rivals)
        assert point["pareto"] == ("no" if beaten else "yes")
    assert {point["pareto"] for point in points} == {"yes", "no"}


def test_a_setting_holds_for_each_varied_chip(tilewright):
    report = tilewright.json("sweep", GEMM, "--vary", "chip=tpu-v2,tpu-v3", "--set", "clock=1 GHz")
    assert [point["clock_hertz"] for point in report["points"]] == [1e9, 1e9]


def test_bare_numbers_take_the_last_unit(tilewright):
    report = tilewright.json("sweep", GEMM, *TPU, "--vary", "scratchpad.size=1 MiB,256,512 KiB")
    sizes = [point["scratchpad"]["size"] for point in report["points"]]
    assert sizes == ["1 MiB", "256 KiB", "512 KiB"]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("dram.efficiency=0.1..0.3+0.1", [0.1, 0.2, 0.3]),
        ("dram.efficiency=0.8125,1", [0.8125, 1]),
        ("dram.size=1000000000000..1000000000002 B", [f"100000000000{i} B" for i in range(3)]),
        ("dram.size=1..1000*10 GiB", ["1 GiB", "10 GiB", "100 GiB", "1000 GiB"]),
    ],
)
def test_a_range_has_both_its_ends_and_no_more(tilewright, text, values):
    points = tilewright.json("sweep", GEMM, *TPU, "--vary", text)["points"]
    assert [point["dram"][text[5 : text.index("=")]] for point in points] == values


def test_a_journal_is_not_trusted_once_the_model_has_changed(tilewright, tmp_path):
    (tmp_path / "rate=0.1,b").mkdir()
    model, _ = perceptron(tmp_path / "rate=0.1,b/model.onnx")
    sweep = ("sweep", model, *TPU, "--vary", "cores=1,2", "--journal", tmp_path / "journal")
    for change, resumed in [(None, 2), (lambda: os.utime(model, (1, 1)), 0)]:
        assert "No space" in tilewright.refuses(*sweep, "--csv", "/dev/full")
        if change:
            change()
        assert tilewright.json(*sweep)["resumed_count"] == resumed


@pytest.mark.parametrize("chips", [("--chip", "chip.yaml"), ("--vary", "chip=tpu-v2,chip.yaml")])
def test_a_journal_watches_a_chips_base(tilewright, tmp_path, monkeypatch, chips):
    monkeypatch.chdir(tmp_path)
    base = tmp_path / "base.yaml"
    base.write_text("version: 1\nbase: tpu-v3-core\nclock: 1 GHz\n")
    (tmp_path / "chip.yaml").write_text("version: 1\nbase: base.yaml\n")
    sweep = ("sweep", GEMM, *chips, "--vary", "cores=1,2", "--journal", "journal")
    assert "No space" in tilewright.refuses(*sweep, "--csv", "/dev/full")
    kept = tilewright.json(*sweep)
    assert kept["resumed_count"] == kept["point_count"]

    assert "No space" in tilewright.refuses(*sweep, "--csv", "/dev/full")
    was = base.stat()
    base.write_text(base.read_text().replace("1 GHz", "2 GHz"))
    os.utime(base, ns=(was.st_atime_ns, was.st_mtime_ns))  # the same size and time
    after = tilewright.json(*sweep)
    assert after["resumed_count"] == 0
    assert after["points"] == tilewright.json(*sweep)["points"] != kept["points"]


def test_a_file_that_changes_during_a_sweep_stops_it(tilewright, tmp_path):
    chip, gate = tmp_path / "chip.yaml", tmp_path / "gate"
    chip.write_text("version: 1\nbase: tpu-v3-core\n")
    os.mkfifo(gate)
    sweep = ["sweep", GEMM, "--vary", f"chip={chip},{gate},{chip}", "--threads", "1"]
    with subprocess.Popen([tilewright.path, *sweep], stderr=subprocess.PIPE) as child:
        with gate.open("w") as pipe:
            chip.write_text("version: 1\nbase: tpu-v2\n")
            pipe.write("version: 1\nbase: tpu-v4\n")
        assert b"chip.yaml: changed during the sweep" in child.communicate(timeout=60)[1]
    assert child.returncode == 1


def test_the_configuration_in_a_folder_counts_as_the_model(tilewright, tmp_path):
    def configure(blocks):
        sizes = {"n_layer": blocks, "n_embd": 8, "n_head": 1, "vocab_size": 8}
        config.write_text(json.dumps({"model_type": "gpt2", **sizes}))

    config = tmp_path / "config.json"
    model = (tmp_path, *TPU, "--prompt", 2, "--generate", 1)
    sweep = ("sweep", *model, "--vary", "cores=1", "--journal", tmp_path / "journal")
    configure(1)
    assert "No space" in tilewright.refuses(*sweep, "--csv", "/dev/full")
    configure(10)
    assert tilewright.json(*sweep)["points"][0]["macs"] == tilewright.json("sim", *model)["macs"]
    assert "overwrite" in tilewright.refuses("sim", *model, "--csv", config, status=2)


@pytest.mark.parametrize("stream", ["/dev/stderr", "/dev/fd/2", "/proc/self/fd/2"])
def test_a_table_on_a_redirected_stream_has_no_journal(tilewright, tmp_path, stream):
    sweep = [tilewright.path, "sweep", GEMM, *TPU, "--vary", "cores=1", "--csv", stream]
    with (tmp_path / "table").open("w") as table:
        subprocess.run(sweep, stdout=subprocess.DEVNULL, stderr=table, check=True)
    assert [row["cores"] for row in rows_of(tmp_path / "table")] == ["1"]


def test_a_journal_must_be_a_regular_file(tilewright, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    sweep = ("sweep", GEMM, *TPU, "--vary", "cores=1", "--journal", tmp_path / "pipe")
    assert "not a regular file" in tilewright.refuses(*sweep) and (tmp_path / "pipe").is_fifo()


def test_a_sample_is_distinct_points_that_follow_the_seed(tilewright):
    def sample(seed):
        grid = ("--vary", "matrix.rows=8..2000", "--vary", "matrix.cols=8..2000")
        report = tilewright.json("sweep", GEMM, *TPU, *grid, "--sample", 8, "--seed", seed)
        return {(point["matrix"]["rows"], point["matrix"]["cols"]) for point in report["points"]}

    assert len(sample(1)) == 8 and sample(1) == sample(1) != sample(2)


def test_an_interrupted_sweep_resumes(tilewright, tmp_path):
    # Each point reads its chip from a pipe, so the test decides how far the sweep gets.
    # It has no suffix, as a .yaml is read once more to tell its format.
    chip, table = tmp_path / "chip", tmp_path / "points.csv"
    journal, text = tmp_path / "points.csv.journal", "version: 1\nbase: tpu-v3-core\n"
    os.mkfifo(chip)
    sweep = ["sweep", GEMM, "--vary", f"chip=tpu-v2,tpu-v3,{chip},tpu-v4", "--threads", "1"]
    with subprocess.Popen(
        [tilewright.path, *sweep, "--csv", table], stderr=subprocess.PIPE
    ) as child:
        with chip.open("w") as pipe:
            child.send_signal(signal.SIGINT)
            time.sleep(0.05)
            pipe.write(text)
        try:
            assert b"3 of 4 points" in child.communicate(timeout=60)[1]
            assert child.returncode == -signal.SIGINT
        finally:
            child.kill()
    assert not table.exists()
    with journal.open("a") as file:
        file.write('{"point":3}\n{"point":3,"cycles":12\0\0\0')  # as a crash would leave it
    kept = journal.read_bytes()

    assert tilewright.json(*sweep, "--csv", table)["resumed_count"] == 3
    assert not journal.exists()
    resumed = table.read_bytes()
    chip.unlink()
    chip.write_text(text)
    journal.write_bytes(kept)
    assert tilewright.json(*sweep, "--csv", table)["resumed_count"] == 0, "a file has changed"
    assert table.read_bytes() == resumed


def test_ranks_give_the_same_rows(tilewright, tmp_path):
    if not shutil.which("mpirun") or not tilewright.path.with_name("tilewright-mpi").exists():
        pytest.skip("Open MPI is not installed")
    sweep = ["sweep", GEMM, *TPU, *GRID, "--csv"]
    tilewright(*sweep, tmp_path / "alone.csv")
    launch = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "3", tilewright.path]
    environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}  # Open MPI keeps its memory
    subprocess.run(
        [*launch, *sweep, tmp_path / "ranks.csv"], check=True, timeout=120, env=environment
    )
    assert (tmp_path / "ranks.csv").read_bytes() == (tmp_path / "alone.csv").read_bytes()


def test_compare_equals_single_simulations(tilewright, tmp_path):
    tiny = tmp_path / "tiny.yaml"
    tiny.write_text("version: 1\nbase: tpu-v2\ndram: {size: 64 KiB}\n")
    report = tilewright.json(
        "compare", GEMM, "--chip", "tpu-v2", tiny, "--chip", "tpu-v4", "--by-layer"
    )
    old, short, new = report["chips"]
    for row in (old, new):
        assert row["cycles"] == tilewright.json("sim", GEMM, "--chip", row["chip"])["cycles"]
    assert new["speedup"] == pytest.approx(old["seconds"] / new["seconds"])
    assert short["cycles"] is None and "dram" in short["reason"].lower()
    assert all(layer["seconds"]["1"] is None for layer in report["layers"])
    assert sum(layer["seconds"]["2"] for layer in report["layers"]) == pytest.approx(new["seconds"])


def test_what_if_finds_the_short_resource(tilewright):
    starved = (GEMM, *TPU, "--set", "dram.bandwidth=2 GB/s")
    gains = tilewright.json("sim", *starved, "--what-if")["what_if"]
    assert gains[0]["setting"] == "dram.bandwidth=4 GB/s" and 1.8 < gains[0]["speedup"] < 2.1
    assert gains[1]["speedup"] < 1.1
    for gain in gains[:4]:
        assert (
            gain["cycles"] == tilewright.json("sim", *starved, "--set", gain["setting"])["cycles"]
        )

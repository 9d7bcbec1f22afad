from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import tilewright

GEMM = "gemm:256x512x256"


def test_a_chip_reads_and_sets_keys(tmp_path):
    chip = tilewright.Chip("tpu-v3-core", set={"cores": 2, "matrix.double_buffered": False})
    assert chip["cores"] == 2 and chip["matrix.double_buffered"] is False
    slow = chip.replace({"dram.bandwidth": "10 GB/s"})
    assert (slow["dram.bandwidth"], slow.unit("dram.bandwidth"), slow["cores"]) == (1e10, "B/s", 2)
    assert chip["dram.bandwidth"] > 1e11 and "dram.latncy" not in chip
    with pytest.raises(tilewright.BadInputError, match="matrix.rows"):
        chip.update({"cores": 4, "matrix.rows": "many"})
    assert chip["cores"] == 2
    (tmp_path / "slow.yaml").write_text(str(slow))
    assert dict(tilewright.Chip(tmp_path / "slow.yaml")) == dict(slow)


def test_a_chip_serves_as_the_option(command):
    chip = tilewright.Chip("tpu-v3-core")
    chip["cores"] = 2
    report = tilewright.simulate(GEMM, chip=chip, set={"matrix.rows": 64})
    settings = ("--set", "cores=2", "--set", "matrix.rows=64")
    assert dict(report) == command("sim", GEMM, "--chip", "tpu-v3-core", *settings)
    with pytest.raises(tilewright.UsageError, match="names and files"):
        tilewright.compare(GEMM, chip=["tpu-v2", chip])


def test_threads_time_one_schedule_on_many_chips(command, tmp_path):
    chip = tilewright.Chip("tpu-v3-core")
    executable = tilewright.Executable(GEMM, chip=chip)
    rates = [f"{rate} GB/s" for rate in (5, 20, 80)]
    chips = [chip.replace({"dram.bandwidth": rate}) for rate in rates]
    with ThreadPoolExecutor(3) as threads:
        reports = list(threads.map(executable.time, chips))
    (tmp_path / "a.tile").write_text(executable.programs[0])
    del executable, chips
    for rate, report in zip(rates, reports, strict=True):
        flags = ("--chip", "tpu-v3-core", "--set", f"dram.bandwidth={rate}")
        want = command("sim", tmp_path / "a.tile", *flags)
        assert report.figures["cycles"] == want["cycles"]
        row = report.row("layers", "gemm")
        assert row == report.row("layers", -1)
        assert row["cycles_by_cause.dram"] == want["layers"][0]["cycles_by_cause"]["dram"]


def test_host_layers_and_their_transfers_follow_the_changed_chip():
    model = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["": 17]>
        sorted (float[8, 8] x) => (float[8, 8] y) <int64[1] k = {8}> {
            square = MatMul(x, x)
            top, places = TopK(square, k)
            y = MatMul(top, x)
        }"""
    )
    x = np.arange(64, dtype=np.float32).reshape(8, 8) % 3
    executable = tilewright.Executable(model, chip="tpu-v3-core")
    assert len(executable.programs) == 2 and "launch 1" in executable.tape
    assert np.array_equal(executable(x)["y"], -np.sort(-x @ x) @ x)
    chip = tilewright.Chip("tpu-v3-core")
    far = chip.replace({"host.latency": chip["host.latency"] + 1000})
    assert executable.time(far).cycles == executable.time().cycles + 2000


def test_each_run_gives_its_own_sizes():
    model = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["": 17]>
        chosen (float[80] x, int64[2] shape) => (float[n] y, float[a, b] z) <float zero = {0}> {
            is_kept = Greater(x, zero)
            kept = Compress(x, is_kept)
            y = Neg(kept)
            z = Reshape(x, shape)
        }"""
    )
    x = np.arange(80, dtype=np.float32)
    samples = {"x": x, "shape": np.array([8, 10])}
    executable = tilewright.Executable(model, samples, chip="tpu-v3-core")
    for least, shape in [(70, (8, 10)), (5, (2, 40)), (90, (2, 40)), (0, (8, 10))]:
        got = executable(x - least, np.array(shape))
        assert np.array_equal(got["y"], least - x[x > least]) and got["z"].shape == shape

"""sim, run, check, compile and inspect, from a model file to what the user sees."""

import re

import numpy as np
import pytest
from networks import assert_close, perceptron, random_chip, random_model, reference

TPU = ("--chip", "tpu-v3-core")
POLICIES = ("max", "vendor", "none")


@pytest.fixture
def small(tmp_path):
    return perceptron(tmp_path / "small.onnx")


@pytest.mark.parametrize("seed", range(18))
def test_chips_compute_what_onnx_runtime_does(tilewright, tmp_path, seed):
    model, feed = random_model(tmp_path / "model.onnx", seed)
    flags = [*random_chip(seed), "--fusion", POLICIES[seed % 3], "--numerics", "f32"]
    outputs, report = tilewright.run(model, feed, *flags)
    assert_close(outputs, reference(model, feed))
    assert report["host_layers"] == []


@pytest.mark.parametrize("seed", range(100, 106))
def test_the_host_computes_what_onnx_runtime_does(tilewright, tmp_path, seed):
    model, feed = random_model(tmp_path / "model.onnx", seed)
    outputs, report = tilewright.run(model, feed, "--repeat", 2)
    assert_close(outputs, reference(model, feed))
    assert report["run_seconds"] > 0


@pytest.mark.parametrize("seed", range(200, 206))
def test_the_figures_add_up_and_the_printed_program_has_them_too(tilewright, tmp_path, seed):
    model, _ = random_model(tmp_path / "model.onnx", seed)
    chip = random_chip(seed)
    report = tilewright.json("sim", model, *chip)
    for key in ("cycles", "macs", "dram_read_bytes", "dram_write_bytes"):
        assert sum(layer[key] for layer in report["layers"]) == report[key] > 0
    for part in (report, *report["layers"]):
        assert sum(part["cycles_by_cause"].values()) == part["cycles"]
    assert 0 < report["bound_cycles"] <= report["cycles"]
    assert 0 < report["compute_cycles"] <= report["cycles"]
    assert report["seconds"] == pytest.approx(report["cycles"] / 940e6)
    assert report["energy_joules"] > 0

    tilewright("compile", model, *chip, "--emit", "tile", "--out", tmp_path)
    assert tilewright.json("sim", tmp_path / "program.tile", *chip)["cycles"] == report["cycles"]
    exact = tilewright.json("sim", model, *chip, "--exact")
    assert report["cycles"] == pytest.approx(exact["cycles"], rel=0.005)


def test_the_table_shows_the_layers_and_the_total(tilewright, small):
    report = tilewright.json("sim", small[0], *TPU)
    text = tilewright("sim", small[0], *TPU, "--all-layers")
    assert report["macs"] == 6 * 40 * 24 + 6 * 24 * 10
    for layer in (*report["layers"], {**report, "name": "total"}):
        if layer["cycles"]:
            row = rf"^{layer['name']} .* {layer['cycles']:,} .* {layer['limited_by']}$"
            assert re.search(row, text, re.MULTILINE)


def test_inspect_counts_and_names_open_dimensions(tilewright, tmp_path):
    model, _ = perceptron(tmp_path / "open.onnx", rows="batch")
    assert tilewright.json("inspect", model)["inputs"] == [{"name": "x", "type": "f32[batch,40]"}]
    bound = tilewright.json("inspect", model, "--dim", "batch=3")
    assert (bound["parameters"], bound["macs"]) == (1200, 3600)
    assert bound["operators"][0] == {"kind": "MatMul", "count": 2, "macs": 3600}


def test_output_and_grad_choose_the_function(tilewright, tmp_path, small):
    model, feed = small
    (before,), _ = tilewright.run(model, feed, "--output", "first.out")
    (after, slope), _ = tilewright.run(model, feed, "--output", "squash.out", "--grad", "w0")
    assert_close([after, slope], [np.tanh(before), feed["x"].T @ (1 - np.tanh(before) ** 2)])


def test_a_training_step_has_the_backward_products(tilewright, small):
    first, second = 6 * 40 * 24, 6 * 24 * 10
    assert tilewright.json("sim", small[0], *TPU, "--train")["macs"] == 2 * first + 3 * second


def test_the_chosen_mapping_reads_back(tilewright, tmp_path):
    model, _ = random_model(tmp_path / "model.onnx", 2)
    path, chip = tmp_path / "mapping.yaml", random_chip(2)
    chosen = tilewright.json("sim", model, *chip, "--write-mapping", path)
    pinned = tilewright.json("sim", model, *chip, "--mapping", path)
    # A mapping pins the products, and leaves the other stages to the mapper.
    assert pinned["cycles"] == pytest.approx(chosen["cycles"], rel=0.01)


def test_check_shows_what_the_chips_rounding_costs(tilewright, small):
    exact = tilewright.json("check", small[0], *TPU, "--numerics", "f32")
    rounded = tilewright.json("check", small[0], *TPU)
    assert exact["error"] < 1e-5 < 1e-4 < rounded["error"] < 0.05 and rounded["layer_error"] < 1e-5
    assert rounded["layers"][-1]["name"] == "second"
    assert "is above 1e-06" in tilewright.refuses("check", small[0], *TPU, "--tolerance", "1e-6")


def test_a_brief_check_that_passes_has_a_table_to_write(tilewright, tmp_path, small):
    tilewright("check", small[0], *TPU, "--brief", "--csv", tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().endswith(",ok\n")


def test_emitting_a_tape(tilewright, tmp_path, small):
    tilewright("compile", small[0], "--emit", "tape", "--out", tmp_path / "new/folder")
    assert "second" in (tmp_path / "new/folder/program.txt").read_text()
    assert ";" in (tmp_path / "new/folder/state.csv").read_text()


def test_a_printed_chip_reads_back(tilewright, tmp_path):
    assert "tpu-v3-core" in [chip["name"] for chip in tilewright.json("chips")["chips"]]
    (tmp_path / "mine.yaml").write_text(tilewright("chips", "tpu-v3-core", "--set", "cores=3"))
    mine = tilewright.json("sim", "gemm:300x200x100", "--chip", tmp_path / "mine.yaml")
    preset = tilewright.json("sim", "gemm:300x200x100", *TPU, "--set", "cores=3")
    assert mine["cycles"] == preset["cycles"]


def test_check_catches_a_wrong_stride_that_stays_in_bounds(tilewright, tmp_path, small):
    flags = (*TPU, "--fusion", "none")
    tilewright("compile", small[0], *flags, "--emit", "tile", "--out", tmp_path)
    program = tmp_path / "program.tile"
    assert tilewright.json("check", small[0], *flags, "--program", program)["verdict"] == "passed"

    # Reads the second product's weights with rows 9 apart, where they are 10.
    edited, count = re.subn(r"(= w\w+\[0; 24):10, 10:1\]", r"\1:9, 10:1]", program.read_text())
    assert count == 1
    program.write_text(edited)
    assert tilewright.json("check", program, *TPU)["verdict"] == "passed", "it still verifies"
    assert "first at layer 'second'" in tilewright.refuses(
        "check", small[0], *flags, "--program", program
    )


def test_a_program_without_weights_runs_from_its_text(tilewright, tmp_path):
    tilewright("compile", "gemm:9x20x7", *TPU, "--emit", "tile", "--out", tmp_path)
    ports = tilewright.json("inspect", "gemm:9x20x7")["inputs"]
    a, b = np.arange(180, dtype="f").reshape(9, 20), np.arange(140, dtype="f").reshape(20, 7)
    feed = {ports[0]["name"]: a, ports[1]["name"]: b}
    (product,), _ = tilewright.run(tmp_path / "program.tile", feed, *TPU, "--numerics", "f32")
    np.testing.assert_array_equal(product, a @ b)

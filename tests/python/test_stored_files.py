"""Files of release 0.1 still open and mean the same.

Release 0.1 wrote all of release_0.1/ but typed.yaml and network.json, which are as a user would
type them, and also gave the values in results.json. Never write these files again with a later one.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from networks import Network

STORED = Path(__file__).with_name("release_0.1")
TRAINING = ("--batch", 4, "--optimiser", "adam", "--seed", 3)


def result_of_0_1(name):
    return json.loads((STORED / "results.json").read_text())[name]


def stated_keys(text):
    keys, section = {}, ""
    for line in text.splitlines():
        key, _, value = line.strip().partition(":")
        if key.startswith("#"):
            continue
        if not value:
            section = f"{key}."
        else:
            keys[section + key if line.startswith(" ") else key] = value.strip()
    del keys["version"]
    return keys


def ramp(*shape):
    """Small integers, exact in every type. A random generator might change with its library."""
    return (np.arange(np.prod(shape)) ** 2 % 7 - 3).reshape(shape).astype(np.float32)


@pytest.mark.parametrize("family", ["systolic", "mesh", "vtpu", "n1"])
def test_a_written_chip_keeps_its_keys(tilewright, family):
    path = STORED / f"{family}.yaml"
    assert stated_keys(path.read_text()).items() <= stated_keys(tilewright("chips", path)).items()


def test_a_typed_chip_keeps_its_base_and_units(tilewright):
    keys = stated_keys(tilewright("chips", STORED / "typed.yaml"))
    assert result_of_0_1("typed chip").items() <= keys.items()


@pytest.mark.parametrize("family", ["systolic", "mesh"])
def test_a_mapping_pins_the_same_schedule(tilewright, tmp_path, family):
    stored, again = STORED / f"{family}_mapping.yaml", tmp_path / "again.yaml"
    command = ("sim", "gemm:128x64x128", "--chip", STORED / f"{family}.yaml")
    tilewright(*command, "--mapping", stored, "--write-mapping", again)
    assert stated_keys(stored.read_text()).items() <= stated_keys(again.read_text()).items()


@pytest.mark.parametrize(
    "family, m, k, n", [("systolic", 128, 64, 128), ("mesh", 128, 64, 128), ("typed", 7, 5, 3)]
)
def test_a_tile_program_computes_its_product(tilewright, family, m, k, n):
    program, chip = STORED / f"{family}.tile", ("--chip", STORED / f"{family}.yaml")
    a, b = ramp(m, k), ramp(k, n)
    (product,), _ = tilewright.run(program, {"a": a, "b": b}, *chip)
    assert np.array_equal(product, a @ b)
    report = tilewright.json("sim", program, *chip)
    traffic = [report[key] for key in ("macs", "dram_read_bytes", "dram_write_bytes")]
    assert traffic == result_of_0_1(f"{family}.tile")


def spikes_of(tilewright, folder):
    """On the host, as the chip learns with random numbers of its own."""
    tilewright("check", STORED / "network.json", "--chip", STORED / "n1.yaml")
    tilewright("run", STORED / "network.json", "--out", folder)
    return {path.name: path.read_text().splitlines() for path in sorted(folder.glob("*.csv"))}


def test_a_network_spikes_and_learns_the_same(tilewright, tmp_path):
    assert result_of_0_1("network").items() <= spikes_of(tilewright, tmp_path).items()


def train(tilewright, folder, *flags):
    network = Network()
    x = network.input("x", ramp(10, 3), ["batch", 3])
    hidden = network.add("Tanh", network.add("MatMul", x, network.fixed(ramp(3, 4) / 8)))
    network.save(folder / "m.onnx", network.add("MatMul", hidden, network.fixed(ramp(4, 2) / 8)))
    np.save(folder / "x.npy", ramp(10, 3))
    np.save(folder / "y.npy", np.arange(10) % 3 % 2)
    files = (
        "--input",
        folder / "x.npy",
        "--labels",
        folder / "y.npy",
        "--out",
        folder / "out.onnx",
    )
    tilewright(
        "train", folder / "m.onnx", *files, "--checkpoint", folder / "kept", *TRAINING, *flags
    )
    weights = onnx.load(folder / "out.onnx").graph.initializer
    return np.concatenate([onnx.numpy_helper.to_array(weight).ravel() for weight in weights])


def test_a_checkpoint_resumes_to_the_same_weights(tilewright, tmp_path):
    """Its two epochs had another rate, so a run that started again would end elsewhere."""
    shutil.copy(STORED / "two_epochs.checkpoint", tmp_path / "kept")
    weights = train(tilewright, tmp_path, "--epochs", 4, "--rate", 0.05, "--resume")
    assert weights == pytest.approx(result_of_0_1("weights"), abs=1e-5)

"""The NIR project's sample files. tests/models/test_nir_nodes.py covers each type of node."""

import numpy as np
import pytest

N1 = ("--chip", "catalyst-n1")
BRAILLE = "braille_noDelay_bias_zero"


@pytest.fixture
def samples(shared):
    return shared / "reference/nir"


def run(tilewright, model, source, folder, *flags):
    tilewright("run", model, "--dt", 1e-4, "--input", source, "--out", folder, *flags)
    return np.load(folder / "output_0.npy")


@pytest.mark.parametrize("chip", [(), N1])
def test_a_neuron_fires_as_in_norse(tilewright, samples, tmp_path, chip):
    recorded = np.loadtxt(samples / "lif_norse.csv", delimiter=",")
    (spikes,), _ = tilewright.run(
        samples / "lif_norse.nir", {"input": recorded[:, 0]}, "--dt", 1e-4, *chip
    )
    assert np.array_equal(spikes, recorded[:, 2:])


def test_a_recurrent_network_from_each_form_of_csv(tilewright, samples, tmp_path):
    model, source = samples / f"{BRAILLE}.nir", samples / "braille_made_up.input.csv"
    want = np.loadtxt(samples / "braille_made_up.output.csv", delimiter=",")
    assert np.array_equal(run(tilewright, model, source, tmp_path), want)
    counts = run(tilewright, model, source, tmp_path, *N1).sum(0)
    assert counts == pytest.approx(want.sum(0), rel=0.12)

    header = ";".join(f"taxel {k}" for k in range(12))
    table = tmp_path / "table.csv"
    table.write_text(f"Braille\r\n{header}\r\n" + source.read_text().replace(",", ";"))
    assert np.array_equal(run(tilewright, model, table, tmp_path), want)
    spikes = np.argwhere(np.loadtxt(source, delimiter=","))
    np.savetxt(table, spikes[:, ::-1], delimiter=",", header="Neuron,Step")
    assert np.array_equal(run(tilewright, model, table, tmp_path, "--steps", 256), want)

    table.write_text(source.read_text() + "1,0\n")
    message = tilewright.refuses("run", model, "--dt", 1e-4, "--input", table, "--out", tmp_path)
    assert "table.csv:257: this row has 2 values" in message


def test_check_shows_the_gap(tilewright, samples):
    command = ("check", samples / f"{BRAILLE}.nir", *N1, "--dt", 1e-4)
    command += ("--input", samples / "braille_made_up.input.csv")
    report = tilewright.json(*command)
    assert report["layers"][0]["host_activity"] == 125 and 0 < report["error"] < 0.1
    assert any("feedback" in note for note in report["notes"])
    assert "fails at output" in tilewright.refuses(*command, "--tolerance", 0.001)


def test_the_cnn_fits(tilewright, samples):
    flags = ("--dt", 1, "--steps", 8, "--tolerance", 1e9)
    report = tilewright.json("check", samples / "cnn_sinabs.nir", *N1, *flags)
    assert (report["neurons"], report["placement"]) == (11282, "partition")
    for layer in report["layers"][:3]:
        assert layer["chip_activity"] == pytest.approx(layer["host_activity"], rel=0.05)
        assert layer["host_activity"] > 50 and layer["step_error"] < 0.2


def test_faulty_files(tilewright, samples, tmp_path):
    message = tilewright.refuses("inspect", samples / f"{BRAILLE}_subgraph.nir")
    assert "there is no node 'lif1.lif'; the nearest is 'lif1.lif1'" in message
    cut = tmp_path / "cut.nir"
    cut.write_bytes((samples / "lif_norse.nir").read_bytes()[:5000])
    assert "cut.nir: this is not an HDF5 file, or it is cut off" in tilewright.refuses(
        "inspect", cut
    )
    assert "--dt" in tilewright.refuses("sim", samples / "lif_norse.nir", *N1, status=2)


@pytest.mark.parametrize("offset, size", [(8, 2**40), (24, 500), (24, 5000), (24, 2**64 - 16)])
def test_a_damaged_table_of_strings_is_refused(tilewright, samples, tmp_path, offset, size):
    """The size of the table, or of its first string, is wrong."""
    data = bytearray((samples / "lif_norse.nir").read_bytes())
    table = data.index(b"GCOL")
    data[table + offset : table + offset + 8] = size.to_bytes(8, "little")
    (tmp_path / "bad.nir").write_bytes(data)
    message = tilewright.refuses("inspect", tmp_path / "bad.nir")
    assert f"bad.nir: the table of strings at byte {table} is damaged" in message


@pytest.mark.parametrize("type_and_size", ["11201f0004000000", "1000000001000000"])
def test_elements_of_a_gigabyte_are_refused(tilewright, samples, tmp_path, type_and_size):
    """HDF5's descriptions of a float32 and of a letter, with the size's last byte set."""
    sound = bytes.fromhex(type_and_size)
    data = (samples / "lif_norse.nir").read_bytes().replace(sound, sound[:-1] + b"\x40")
    (tmp_path / "bad.nir").write_bytes(data)
    assert "the type of" in tilewright.refuses("inspect", tmp_path / "bad.nir")

"""NIR samples, and files of our own. tests/models/test_nir_nodes.py covers each type of node."""

import h5py
import numpy as np
import pytest
from nir_files import add, connect, save, save_node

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
    assert report["layer_error"] < 0.02
    assert "fails at output" in tilewright.refuses(*command, "--tolerance", 0.001)
    assert "first at node 'lif1.lif'" in tilewright.refuses(*command, "--resolution", 8)


def test_the_cnn_fits_by_taking_turns(tilewright, samples):
    flags = ("--dt", 1, "--steps", 8)
    report = tilewright.json("check", samples / "cnn_sinabs.nir", *N1, *flags)
    assert report["placement"] == "partition" and report["period_steps"] > 1
    for layer in report["layers"][:3]:
        assert layer["chip_activity"] == pytest.approx(layer["host_activity"], rel=0.05)
        assert layer["host_activity"] > 50 and layer["step_error"] < 0.2


@pytest.mark.parametrize("command", [("run",), ("run", *N1), ("sim", *N1), ("check", *N1)])
@pytest.mark.parametrize(
    ("kind", "taus", "short"),
    [
        ("LI", {"tau": 0.01}, "tau"),
        ("CubaLI", {"tau_mem": 0.01, "tau_syn": 0.05}, "tau_mem"),
        ("CubaLI", {"tau_mem": 1.0, "tau_syn": 0.01}, "tau_syn"),
    ],
)
def test_a_step_above_a_time_constant(tilewright, tmp_path, command, kind, taus, short):
    path = save_node(tmp_path / "a.nir", kind, r=1, v_leak=0, **taus)
    out = ("--seed", 1, "--out", tmp_path) if command[0] == "run" else ()
    message = tilewright.refuses(command[0], path, *command[1:], "--dt", 0.1, *out)
    assert f"node 'cell' ({kind}): {short} is 0.01, less than the step of 0.1" in message
    assert "Norse" in message


def test_a_step_may_equal_a_time_constant_of_single_precision(tilewright, tmp_path):
    path = save_node(tmp_path / "a.nir", "LI", r=2, v_leak=0, tau=np.float32(0.01))
    (v,), _ = tilewright.run(path, {"in": np.array([1.0, 3.0, 0.5])}, "--dt", 0.01)
    assert v.ravel() == pytest.approx([2, 6, 1], rel=1e-6)


def test_the_header_of_pandas_over_one_column(tilewright, tmp_path):
    path, table = save_node(tmp_path / "a.nir", "Scale", scale=2), tmp_path / "x.csv"
    table.write_text("0\n1.0\n0.5\n")
    flags = ("--dt", 1, "--input", table, "--out", tmp_path)
    assert "may be a header" in tilewright.refuses("run", path, *flags)
    for text in ("0\n1\n0.5\n", "0.0\n1.0\n0.5\n", "x\n0\n1.0\n0.5\n"):
        table.write_text(text)
        assert run(tilewright, path, table, tmp_path).ravel().tolist() == [0, 2, 1]


def test_faulty_files(tilewright, samples, tmp_path):
    message = tilewright.refuses("inspect", samples / f"{BRAILLE}_subgraph.nir")
    assert "there is no node 'lif1.lif'; the nearest is 'lif1.lif1'" in message
    cut = tmp_path / "cut.nir"
    cut.write_bytes((samples / "lif_norse.nir").read_bytes()[:5000])
    assert "cut.nir: this is not an HDF5 file, or it is cut off" in tilewright.refuses(
        "inspect", cut
    )
    assert "--dt" in tilewright.refuses("sim", samples / "lif_norse.nir", *N1, status=2)


@pytest.mark.parametrize("compression", [None, "gzip", "lzf"])
def test_boolean_weights(tilewright, tmp_path, compression):
    weight = np.array([[True], [False], [True]])

    def change(graph):
        add(graph, "fc", "Linear").create_dataset("weight", data=weight, compression=compression)
        connect(graph, ("in", "fc"))

    x = np.array([[2.0], [-3.0]])
    (y,), _ = tilewright.run(save(tmp_path / "a.nir", change), {"in": x}, "--dt", 1)
    assert np.array_equal(y, x @ weight.T)


def test_an_optional_array_that_is_a_link_is_not_taken_for_absent(tilewright, tmp_path):
    link = h5py.SoftLink("/node/nodes/cell/r")
    path = save_node(tmp_path / "a.nir", "IF", r=0.5, v_threshold=1, v_reset=link)
    assert "node 'cell' (IF): 'v_reset' is a link" in tilewright.refuses("inspect", path)

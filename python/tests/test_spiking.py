"""Networks built in Python, against the same networks as files."""

import json

import numpy as np
import pytest
import tilewright
from tilewright.spiking import Device, Network


def pair(steps=12):
    network = Network(steps)
    network.population("a", 3)
    network.population("b", 2, threshold=500, refrac=1)
    return network


def test_spikes_follow_the_stimulus_and_then_the_synapse():
    network = pair()
    network.connect_matrix("a", "b", np.array([[0, 0, 0], [0, 0, 900]]).T)
    network.stimulate("a", 1200, step=1, until=8, every=6, neurons=[False, False, True])
    wanted = [[1, 0, 2], [2, 1, 1], [7, 0, 2], [8, 1, 1]]
    for chip in (None, "catalyst-n1"):
        assert tilewright.run(network, chip=chip)["spikes"].tolist() == wanted
    report = tilewright.simulate(network, chip="catalyst-n1")
    assert report.populations["spikes"].tolist() == [2, 2]


def test_a_network_that_learns_is_as_its_file(tmp_path):
    rules = [
        {"topology": "random_sparse", "weight": 300, "p": 0.6, "seed": 5, "delay": 2},
        {"topology": "fixed_fan_in", "weight": 250, "fan_in": 2, "seed": 1},
    ]
    network = pair(30)
    for rule in rules:
        network.connect("a", "b", **rule)
    network.connect_list("b", "a", [(1, 0, 700), (0, 2, -50)])
    network.stimulate("a", 1200, until=30, every=5)
    network.reward(9, 200)
    network.learn("three_factor")
    file = {
        "steps": 30,
        "populations": [
            {"name": "a", "size": 3},
            {"name": "b", "size": 2, "params": {"threshold": 500, "refrac": 1}},
        ],
        "connections": [
            *({"source": "a", "target": "b", **rule} for rule in rules),
            {"source": "b", "target": "a", "synapses": [[1, 0, 700], [0, 2, -50]]},
        ],
        "stimulus": [{"population": "a", "current": 1200, "step": 0, "until": 30, "every": 5}],
        "rewards": [{"step": 9, "value": 200}],
        "learning": {"mode": "three_factor"},
    }
    path = tmp_path / "network.json"
    path.write_text(json.dumps({"format": "tilewright-snn-1", **file}))
    built = tilewright.run(network)
    np.testing.assert_equal(built, tilewright.run(path))
    assert set(built["weights"][:, 3]) - {300, 250, 700, -50}


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda n: n.population("c", 1, treshold=1), "treshold"),
        (lambda n: n.population("c", 1, threshold=2**32 + 5), "threshold is out of range"),
        (lambda n: n.population("c", 2**32 + 1), "size"),
        (lambda n: n.connect("a", "c", weight=1), "'c'"),
        (lambda n: n.connect("a", "b", weight=1, p=0.5), "takes no p"),
        (lambda n: n.connect("a", "b", "fixed_fan_in", weight=1), "needs fan"),
        (lambda n: n.connect("a", "b", weight=1, dealy=2), "dealy"),
        (lambda n: n.connect_matrix("a", "b", np.ones((2, 3))), r"shape \(3, 2\)"),
        (lambda n: n.connect_matrix("a", "b", np.full((3, 2), 0.5)), "whole"),
        (lambda n: n.connect_list("a", "b", [(0, 1)]), "shape"),
        (lambda n: n.stimulate("a", 5, neurons=[3]), "3"),
        (lambda n: n.learn("stdp", ltp="DANCE"), "DANCE"),
    ],
)
def test_a_mistake_is_refused_at_once(mistake, words):
    with pytest.raises(tilewright.BadInputError, match=words):
        mistake(pair())


def test_a_device_counts_the_steps_that_it_runs():
    device, run, status = Device(), b"\x04", b"\x05"
    everyone = 7 * 128 * 1024  # at power-on every neuron fires
    assert device.send(run + (7).to_bytes(2, "big")) == b"\xdd" + everyone.to_bytes(4, "big")
    assert int.from_bytes(device.send(status)[-4:], "big") == 7
    with pytest.raises(tilewright.Error):
        device.send(run)


def test_a_file_is_read_and_added_to(tmp_path):
    populations = [{"name": "a", "size": 3}, {"name": "b", "size": 2}]
    file = {"format": "tilewright-snn-1", "steps": 4, "populations": populations}
    (tmp_path / "net.json").write_text(json.dumps(file))
    network = Network.read(tmp_path / "net.json")
    assert network.populations == {"a": 3, "b": 2}
    network.connect_matrix("a", "b", [[0, 0], [0, 1100], [0, 0]])
    network.stimulate("a", 1200, neurons=[1])
    assert tilewright.run(network)["spikes"].tolist() == [[0, 0, 1], [1, 1, 1]]

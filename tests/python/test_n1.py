"""Network files and command streams, through the command line."""

import copy
import json

import pytest

N1 = ("--chip", "catalyst-n1")
PAIR = {
    "format": "tilewright-snn-1",
    "steps": 8,
    "populations": [
        {"name": "in", "size": 2},
        {"name": "out", "size": 3, "params": {"threshold": 900}},
    ],
    "connections": [
        {"source": "in", "target": "out", "synapses": [[0, 2, 950], [1, 0, -40]], "delay": 2}
    ],
    "stimulus": [{"step": 0, "population": "in", "neurons": [0], "current": 1200}],
}
OWN = dict(source="in", target="in", synapses=[[0, 0, 1]])  # so that no twin can stand in
SPIKES = "step,population,neuron\n0,in,0\n3,out,2\n"


def save(folder, network):
    path = folder / "net.json"
    path.write_text(network if isinstance(network, str) else json.dumps(network))
    return path


def changed(place, value):
    network = parent = copy.deepcopy(PAIR)
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    return network


def test_reference_cases(tilewright, shared, tmp_path):
    networks = sorted(shared.glob("reference/n1/*.json"))
    assert networks
    for network in networks:
        by_chance = '"learning"' in network.read_text() or network.stem == "noise"
        for chip in [()] if by_chance else [(), N1]:
            tilewright("run", network, *chip, "--out", tmp_path)
            for name in ("spikes.csv", "weights.csv"):
                if (want := network.with_suffix(f".{name}")).exists():
                    assert (tmp_path / name).read_bytes() == want.read_bytes(), want
        if by_chance:
            report = tilewright.json("check", network, *N1)
            assert any("own random numbers" in note for note in report["notes"])
            host, chip = (
                sum(row[key] for row in report["populations"])
                for key in ("host_spikes", "chip_spikes")
            )
            assert chip == pytest.approx(host, rel=0.1)


def test_a_board_is_sent_only_what_it_needs(tilewright, tmp_path):
    path = save(tmp_path, PAIR)
    tilewright("compile", path, "--chip", "catalyst-n1-kria", "--emit", "n1", "--out", tmp_path)
    assert (tmp_path / "commands.n1").read_text().split("INDEX")[0].splitlines() == [
        "NEURON core=0 neuron=0..1 id=0 value=1000 ; threshold",
        "NEURON core=0 neuron=2..4 id=0 value=900 ; threshold",
        "NEURON core=0 neuron=0..4 id=1 value=3 ; leak",
        "NEURON core=0 neuron=0..4 id=3 value=3 ; refrac",
        "NEURON core=0 neuron=0..4 id=31 value=32767 ; most_v",
        "NEURON core=0 neuron=5..255 id=0 value=1 ; threshold",
        "NEURON core=1 neuron=0..255 id=0 value=1 ; threshold",
    ]


def test_a_loss_is_refused_or_accepted(tilewright, tmp_path):
    network = PAIR | {
        "populations": [{"name": "in", "size": 70}, {"name": "out", "size": 70}],
        "connections": [dict(source="in", target="out", topology="one_to_one", weight=1200)],
        "stimulus": [dict(step=2, population="in", current=1200)],
    }
    flags = (save(tmp_path, network), *N1, "--set", "cores=1")
    cause = "in step 3, the spike of in[64] is lost, as a core delivers at most 64 spikes"
    for command in (["run"], ["compile", "--emit", "n1"]):
        message = tilewright.refuses(*command, *flags, "--out", tmp_path / "out")
        assert cause in message and "--inexact" in message
        assert not (tmp_path / "out").exists()
    report = tilewright.json("run", *flags, "--inexact", "--out", tmp_path)
    assert report["spikes"] == 70 + 64 and any(cause in note for note in report["notes"])
    assert report["losses"] == [{"kind": "spikes_undelivered", "count": 6}]
    assert "out[64] fires only on the host" in tilewright.refuses("check", *flags, "--inexact")
    assert "losses" not in tilewright.json("check", flags[0], *N1, "--inexact")


def test_a_reward_counts_in_its_own_step_and_once(tilewright, tmp_path):
    """Both neurons fire together, so their traces are full and no rounding is left to chance."""
    network = PAIR | {
        "populations": [{"name": name, "size": 1} for name in ("in", "out")],
        "connections": [dict(source="in", target="out", synapses=[[0, 0, 500]])],
        "stimulus": [dict(step=2, population=name, current=1200) for name in ("in", "out")],
        "rewards": [dict(step=3, value=128)],
        "learning": dict(mode="three_factor", ltp=["ADD ELIG, ELIG, TRACE1", "STORE_E ELIG"]),
    }
    for chip in ((), N1):
        tilewright("run", save(tmp_path, network), *chip, "--out", tmp_path)
        assert (tmp_path / "weights.csv").read_text().split()[1] == f"0,0,0,{500 + 100 - 12}"


def test_more_inputs_than_a_board_learns_on(tilewright, tmp_path):
    network = changed(["connections", 0, "synapses"], [[0, 2, 60]] * 17)
    path = save(tmp_path, network | {"learning": {"mode": "stdp"}})
    message = tilewright.refuses("sim", path, "--chip", "catalyst-n1-kria")
    assert "in step 3, some synapses of out[2]" in message and "at most 16 inputs" in message
    tilewright("sim", path, *N1)


@pytest.mark.parametrize("build", ["", "-f2", "-arty-a7", "-kria"])
def test_every_preset_runs(tilewright, tmp_path, build):
    tilewright("run", save(tmp_path, PAIR), "--chip", f"catalyst-n1{build}", "--out", tmp_path)
    assert (tmp_path / "spikes.csv").read_text() == SPIKES


@pytest.mark.parametrize("spelling", ["9.5e2", "950.0", "950.00", "95.0e1"])
def test_numbers_may_be_spelt_as_floats(tilewright, tmp_path, spelling):
    text = json.dumps(PAIR, indent=1).replace("950", spelling).replace("1200", "1200.0")
    tilewright("run", save(tmp_path, text), *N1, "--out", tmp_path)
    assert (tmp_path / "spikes.csv").read_text() == SPIKES


def test_names_stay_text(tilewright, tmp_path):
    text = json.dumps(PAIR).replace('"in"', '"=1,2"').replace('"out"', '"matrix"')
    tilewright("run", save(tmp_path, text), *N1, "--out", tmp_path)
    assert (tmp_path / "spikes.csv").read_text().split()[1:] == ['0,"\'=1,2",0', "3,matrix,2"]


def test_a_stream_is_listed_assembled_and_run(tilewright, tmp_path):
    tilewright("compile", save(tmp_path, PAIR), *N1, "--emit", "n1", "--out", tmp_path)
    stream, listing = tmp_path / "commands.bin", tmp_path / "commands.n1"
    assert tilewright("disasm", stream, *N1) == listing.read_text()
    assert "POOL core=0 address=1 source=1 target=2 compartment=0 weight=-40" in listing.read_text()
    assert "out,2,0,4,0" in (tmp_path / "placement.csv").read_text().split()
    tilewright("compile", listing, *N1, "--emit", "n1", "--out", tmp_path / "again")
    assert (tmp_path / "again/commands.bin").read_bytes() == stream.read_bytes()

    tilewright("run", stream, *N1, "--out", tmp_path)
    assert (tmp_path / "spikes.csv").read_text() == "step,core,neuron\n0,0,0\n3,0,4\n"
    assert (tmp_path / "replies.bin").read_bytes().count(b"\xdd\0\0\0\1") == 2

    size = stream.stat().st_size
    stream.write_bytes(stream.read_bytes()[:-1])
    for command in (["disasm"], ["run", "--out", tmp_path / "none"]):
        message = tilewright.refuses(command[0], stream, *N1, *command[1:])
        assert f"commands.bin: byte {size - 3}: the stream is cut off" in message
    assert not (tmp_path / "none").exists()


def test_a_stimulus_with_the_longest_period_is_sent_once(tilewright, tmp_path):
    entry = dict(step=5, until=8, every=2**31 - 1, population="in", neurons=[0], current=9)
    path = save(tmp_path, PAIR | {"stimulus": [entry]})
    tilewright("compile", path, *N1, "--emit", "n1", "--out", tmp_path)
    assert (tmp_path / "commands.n1").read_text().count("STIMULUS") == 1


def test_sim_counts_events_and_estimates(tilewright, tmp_path):
    cores = ("--set", "cores=2", "--set", "core.neurons=3", "--set", "cycles.route=7")
    path = save(tmp_path, changed(["connections", 0, "delay"], 0))
    report = tilewright.json("sim", path, *N1, *cores, "--report", tmp_path / "page.html")
    rows = [(row["name"], row["spikes"], row["synaptic_events"]) for row in report["populations"]]
    assert rows == [("in", 1, 1), ("out", 1, 0)]
    assert [(row["neurons"], row["spikes"]) for row in report["cores"]] == [(3, 1), (2, 1)]
    assert report["routes"] == [{"from_core": 0, "to_core": 1, "events": 1}]
    steps, spikes = 8 * (9 + 2 + 4 * 3), 2 * (1 + 12 * 7 + 3)
    assert report["cycles"] == steps + spikes + 2  # the last, to inject the event
    assert report["energy_joules"] == pytest.approx((53 + 8 * 2 * 3 * 50) * 1e-12)
    commands = 5 * 4 + 1 + 1 + 1 + 1  # parameters, a spare neuron, an index, an entry and a route
    assert report["upload_seconds"] == pytest.approx((report["upload_bytes"] + commands) / 11520)
    assert [spike["neuron"] for spike in report["raster"]] == [0, 4]
    assert any("estimates" in note for note in report["notes"])


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (["stepz"], 1, "unknown key 'stepz'; the nearest is 'steps'"),
        (["format"], "tilewright-snn-2", "must be 'tilewright-snn-1'"),
        (["populations", 1, "name"], "in", "populations[1]: there is already a population 'in'"),
        (["populations", 1, "size"], 1.5, "populations[1].size: expected a whole number"),
        (["populations", 1, "size"], 131071, "131073 neurons, 1 more than the chip's 131072"),
        (["populations", 1, "params", "refrac"], 256, "refrac is 256, but must be from 0 to 255"),
        (["populations", 1, "params", "bias"], 4097, "the nearest is 4098"),
        (["connections", 0, "target"], "ovt", "unknown population 'ovt'; the nearest is 'out'"),
        (["connections", 0, "delay"], 64, "connections[0]: delay is 64"),
        (["connections", 0, "weight"], 5, "'weight' applies only to a 'topology'"),
        (["connections", 0, "topology"], "all_to_all", "exactly one of"),
        (["connections", 0, "synapses", 1], [1, 3, 0], "synapses[1]: target is 3"),
        (["connections", 0, "synapses", 1], [1, 0], "synapses[1]: expected a list of 3 numbers"),
        (["connections", 0, "synapses", 1, 2], 1 << 40, "synapses[1][2]: 1099511627776 is out of"),
        (["connections", 0, "synapses", 1, 2], 7.05, "synapses[1][2]: expected a whole number"),
        (["connections", 0, "synapses"], {"lifted table": 0}, "expected a list, found an object"),
        (["stimulus", 0, "neurons"], [2], "stimulus[0]: a neuron is 2"),
        (["learning"], {"mode": "stdp", "ltp": ["NOP"] * 17}, "ltp[16]: the rule is too long"),
        (["learning"], {"mode": "stdp", "ltd": ["JMP 3"]}, "ltd[0]: unknown instruction 'JMP'"),
    ],
)
def test_faults_are_named(tilewright, tmp_path, place, value, cause):
    network = changed(place, value)
    path = save(tmp_path, network)
    message = tilewright.refuses(
        "run", path, *N1, "--placement", "reference", "--out", tmp_path / "out"
    )
    assert "net.json: " in message and cause in message
    assert not (tmp_path / "out").exists()


def test_a_null_character_is_refused_in_our_own_words(tilewright, tmp_path):
    path = save(tmp_path, changed(["populations", 0, "name"], "a\0"))
    assert "a text may not hold \\u0000" in tilewright.refuses("inspect", path)


def test_a_syntax_error_after_a_table_has_its_own_line(tilewright, tmp_path):
    text = json.dumps(PAIR, indent=1).replace('"current"', "current")
    line = text[: text.index("current")].count("\n") + 1
    assert f"net.json:{line}:" in tilewright.refuses("inspect", save(tmp_path, text))


@pytest.mark.parametrize(
    ("network", "connection", "cause"),
    [
        ({"learning": {"mode": "stdp"}}, {}, "only synapses within a core can learn"),
        ({"graded": True}, {}, "a relay cannot carry a graded spike"),
        ({}, {"delay": 0, "compartment": 1}, "a route cannot reach a dendrite"),
    ],
)
def test_what_no_route_can_carry(tilewright, tmp_path, network, connection, cause):
    path = save(
        tmp_path,
        {**PAIR, **network, "connections": [{**PAIR["connections"][0], **connection}, OWN]},
    )
    small = (*N1, "--set", "core.neurons=3")
    message = tilewright.refuses("check", path, *small, "--placement", "reference")
    assert "from in[0] to out[2]" in message and cause in message
    assert tilewright.json("check", path, *small)["placement"] == "partition"


def test_chips_and_models_of_other_kinds(tilewright, tmp_path):
    assert "only spiking networks" in tilewright.refuses("sim", "gemm:8x8x8", *N1)
    assert "no spiking" in tilewright.refuses("sim", save(tmp_path, PAIR), "--chip", "tpu-v1")

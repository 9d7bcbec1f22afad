"""Seeded networks, with values at the ends of their ranges, against the Python oracle."""

import json
import random

import pytest
from n1_oracle import evaluate

STEPS = 40
PARAMETERS = dict(
    threshold=[-32768, -5, 0, 300, 700, 32767],
    leak=[-32768, -40, 0, 90, 32767],
    resting=[-32768, -200, 150, 32767],
    refrac=[0, 0, 1, 255],
    dend_threshold=[-32768, -30, 200],
    noise_config=[0x0F, 0x30, 0x5B, 0xC7, 0xFF],
    tau1=[0, 1, 15],
    tau2=[0, 2, 15],
    decay_v=[1, 400, 4095],
    decay_u=[1, 2048, 4095],
    bias=[-524288, -7, 60, 8192, 524160],
)


def amount(rng):
    return rng.choice([-32768, 0, 32767]) if rng.random() < 0.1 else rng.randint(-600, 1500)


def connection(rng, sizes):
    source, target = rng.choices(list(sizes), k=2)
    synapses = []
    for i in range(sizes[source]):
        run = range(rng.randrange(sizes[target]), sizes[target])
        targets = rng.choice([run, rng.choices(run, k=3), []])
        weight, shared = amount(rng), rng.random() < 0.5
        synapses += [[i, j, weight if shared else amount(rng)] for j in targets]
    return dict(
        source=source,
        target=target,
        synapses=rng.sample(synapses, len(synapses)),
        delay=rng.choice([0, 0, 1, 2, 17]),
        compartment=rng.choice([0, 0, 0, 1, 3]),
        format=rng.choice(["sparse", "dense", "pop"]),
    )


def stimulus(rng, name, size):
    return dict(
        population=name,
        neurons=rng.choices(range(size), k=rng.randrange(2 * size)),
        step=rng.randrange(6),
        until=rng.choice([9, STEPS, 2**31 - 1]),
        every=rng.choice([1, 2, 5, 2**31 - 1]),
        current=amount(rng),
    )


def learning(rng):
    rules = rng.choice([[], [], ["ltd"], ["ltd", "ltp"]])
    return {"mode": rng.choice(["stdp", "three_factor"])} | {
        rule: [rng.getrandbits(32) for _ in range(rng.randint(8, 16))] for rule in rules
    }


def random_network(seed):
    rng = random.Random(seed)
    sizes = {name: rng.randint(1, 9) for name in "abcd"}
    populations = [
        dict(
            name=name,
            size=size,
            params={
                key: rng.choice(some) for key, some in PARAMETERS.items() if rng.random() < 0.2
            },
        )
        for name, size in sizes.items()
    ]
    return dict(
        format="tilewright-snn-1",
        steps=STEPS,
        graded=rng.random() < 0.3,
        populations=populations,
        connections=[connection(rng, sizes) for _ in range(5)],
        stimulus=[stimulus(rng, *population) for population in list(sizes.items()) * 2],
        rewards=[dict(step=rng.randrange(STEPS), value=amount(rng)) for _ in range(8)],
    ) | ({"learning": learning(rng)} if seed % 2 else {})


@pytest.mark.parametrize("seed", range(40))
def test_the_host_does_what_the_file_means_and_the_chip_too(tilewright, tmp_path, seed):
    network, path = random_network(seed), tmp_path / "net.json"
    path.write_text(json.dumps(network))
    tilewright("run", path, "--out", tmp_path)
    spikes, weights = evaluate(network)
    assert (tmp_path / "spikes.csv").read_text().split()[1:] == spikes
    if "learning" in network:
        rows = (tmp_path / "weights.csv").read_text().split()[1:]
        assert [int(row.split(",")[3]) for row in rows] == weights
    checked = tilewright.attempt("check", path, "--chip", "catalyst-n1-arty-a7")
    assert checked.returncode == 0 or "is not exact on" in checked.stderr

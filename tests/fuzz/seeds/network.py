import json


def network(connections, sizes=(4, 4), **more):
    parameters = [dict(leak=-300, refrac=1), dict(threshold=500, decay_v=400, decay_u=900, bias=9)]
    populations = [
        dict(name=name, size=size, params=params)
        for name, size, params in zip("ab", sizes, parameters, strict=True)
    ]
    stimulus = [
        dict(step=1, until=9, every=2, population="a", current=1100),
        dict(step=0, population="b", neurons=[0, 3], current=700),
    ]
    return dict(
        format="tilewright-snn-1",
        steps=16,
        populations=populations,
        connections=[dict(source="a", target="b") | each for each in connections],
        stimulus=stimulus,
        **more,
    )


def networks():
    listed = dict(synapses=[[0, 2, 950], [1, 0, -40], [1, 1, 300]], format="dense")
    matrix = dict(matrix=[[500, 0, -3, 7.0]] * 4, delay=2, compartment=1)
    everything = dict(topology="all_to_all", weight=400, format="pop")
    yield network([listed, matrix], graded=True)
    yield network([everything | dict(delay=1)], sizes=(10, 50))
    sparse = dict(topology="random_sparse", p=0.1, seed=3, delay=2)
    yield network([sparse, dict(topology="fixed_fan_out", fan_out=3)], sizes=(24, 24))
    yield network([dict(topology="fixed_fan_in", fan_in=2, compartment=2)], sizes=(30, 10))
    rule = ["SHR TEMP0, TRACE1, 3", "SKIP_Z R5 ; idle", "MUL R2 R2 R5 4", "STORE_W R2", 0xD0000000]
    yield network([everything], learning=dict(mode="stdp", ltd=rule, ltp=["LOADI R3, -0x10"]))
    noisy = network(
        [dict(topology="one_to_one")],
        learning=dict(mode="three_factor"),
        rewards=[dict(step=6, value=200)],
    )
    noisy["populations"][0]["params"] |= dict(noise_config=0x5B, tau1=2, dend_threshold=5)
    yield noisy


def write(folder):
    for index, each in enumerate(networks()):
        (folder / f"{index}.json").write_text(json.dumps(each, separators=(",", ":")))

"""What a network file means, in plain integers, with no part in common with the program."""

from collections import defaultdict
from types import SimpleNamespace

DEFAULTS = dict(threshold=1000, leak=3, resting=0, refrac=3, dend_threshold=0, noise_config=0)
DEFAULTS |= dict(tau1=3, tau2=4, decay_v=0, decay_u=0, bias=0)


def clamp(x, low, high):
    return min(max(x, low), high)


def signed(x, bits):
    return (x + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def next_noise(state):
    return state >> 1 ^ (0xB400 if state & 1 else 0)


def decay(value, share):
    whole, rest = divmod(value * share, 4096)
    return whole if not rest else whole + 1 if value > 0 else whole - 1


def update(n, sums, has_dendrites):
    """Returns the payload, or 0."""
    given = sums[0] + has_dendrites * sum(max(0, a - n.dend_threshold) for a in sums[1:])
    threshold, mask = n.threshold, (n.noise_config & 15) << (n.noise_config >> 4)
    if mask:
        n.noise = next_noise(n.noise)
        threshold += (n.noise & mask) - (mask >> 1)
    tested = total = n.v + given - n.leak
    kept = total if total > 0 else n.resting
    if n.decay_v or n.decay_u or n.bias:
        tested = n.v - decay(n.v, n.decay_v) + n.u + n.bias
        kept = clamp(tested, -32768, 32767)
        n.u = signed(n.u - decay(n.u, n.decay_u) + given, 24)
    fires = not n.silent and tested >= threshold
    n.v = n.resting if fires or n.silent else kept
    n.silent = n.refrac if fires else max(n.silent - 1, 0)
    n.x1 = 100 if fires else max(0, n.x1 - max(1, n.x1 >> n.tau1))
    n.x2 = 100 if fires else max(0, n.x2 - max(1, n.x2 >> n.tau2))
    return clamp(total - threshold, 1, 255) if fires else 0


def run_microcode(words, s, partner, reward, three_factor):
    r, skips = [partner.x1, partner.x2, s.w, s.e, 0, 0, 0, reward], False
    for word in words:
        op, (d, a, b, n) = word >> 28, (word >> shift & 7 for shift in (25, 22, 19, 16))
        a, b = r[a], r[b]
        if skips:
            skips = False
        elif 1 <= op <= 8:
            shifted = abs(a) >> n if a >= 0 else -(abs(a) >> n)
            results = (a + b, a - b, signed(a * b, 64) >> n, shifted, a << n, max(a, b), min(a, b))
            r[d] = signed(word, 16) if op == 8 else signed(results[op - 1], 64)
        elif op == 9 and not three_factor:
            s.w = clamp(a, 0, 2000)
        elif op == 10 and three_factor:
            s.e = clamp(a, -1000, 1000)
        elif op in (11, 12):
            skips = (a == 0) == (op == 11)
        elif op == 13:
            return


def teach(learning, rule, s, partner, reward):
    three_factor, change = learning["mode"] == "three_factor", partner.x1 >> 3
    if "ltd" in learning or "ltp" in learning:
        run_microcode(learning.get(rule, []), s, partner, reward, three_factor)
    elif partner.x1 and three_factor:
        s.e = max(-1000, s.e - change) if rule == "ltd" else min(1000, s.e + change)
    elif partner.x1:
        s.w = max(0, s.w - change) if rule == "ltd" else min(2000, s.w + change)


def learn(learning, fired, synapses, reward):
    """Returns what is left of the reward."""
    for n in sorted(fired, key=lambda n: n.id):
        for s in n.outputs:
            teach(learning, "ltd", s, s.target, reward)
        for s in synapses:
            if s.target is n and s.source is not n:
                teach(learning, "ltp", s, s.source, reward)
    if learning["mode"] == "stdp":
        return reward
    for s in synapses:
        if s.e and reward:
            s.w = clamp(s.w + (s.e * reward >> 7), 0, 2000)
        s.e -= ((s.e > 0) - (s.e < 0)) * max(1, abs(s.e) >> 3)
    return 0


def build(network):
    populations, synapses = {}, []
    for p in network["populations"]:
        fields = DEFAULTS | p["params"] | dict(v=0, u=0, silent=0, x1=0, x2=0, payload=0)
        populations[p["name"]] = [SimpleNamespace(outputs=[], **fields) for _ in range(p["size"])]
    for c in network["connections"]:
        for source, target, weight in c["synapses"]:
            s = SimpleNamespace(w=weight, e=0, delay=c["delay"], compartment=c["compartment"])
            s.source, s.target = populations[c["source"]][source], populations[c["target"]][target]
            s.source.outputs.append(s)
            synapses.append(s)
    ends = [c[end] for c in network["connections"] for end in ("source", "target")]
    order = sorted(populations, key=lambda name: -ends.count(name))
    noise = 0xACE1
    for number, n in enumerate(n for name in order for n in populations[name]):
        n.id, n.noise, noise = number, noise, next_noise(noise)
    return populations, synapses


def evaluate(network):
    """The lines of spikes.csv, and the final weights."""
    populations, synapses = build(network)
    has_dendrites = any(c["compartment"] for c in network["connections"])
    sums, spikes, fired, reward = defaultdict(lambda: [0] * 4), [], [], 0
    for step in range(network["steps"]):
        for s in (s for n in fired for s in n.outputs):
            amount = s.w * s.source.payload >> 7 if network["graded"] else s.w
            sums[step + s.delay, s.target.id][s.compartment] += amount
        external = {
            populations[entry["population"]][i].id: entry["current"]
            for entry in network["stimulus"]
            if step in range(entry["step"], entry["until"], entry["every"])
            for i in entry["neurons"]
        }
        for entry in network["rewards"]:
            reward = entry["value"] if entry["step"] == step else reward
        fired = []
        for name, neurons in populations.items():
            for i, n in enumerate(neurons):
                sums[step, n.id][0] += external.get(n.id, 0)
                n.payload = update(n, sums.pop((step, n.id)), has_dendrites)
                if n.payload:
                    fired.append(n)
                    spikes.append(f"{step},{name},{i}")
        if "learning" in network:
            reward = learn(network["learning"], fired, synapses, reward)
    return spikes, [s.w for s in synapses]

"""Seeded spiking networks, as the JSON of a network file."""

from typing import Any

import numpy as np

Network = dict[str, Any]

# The negative leak keeps every neuron firing with no stimulus.
ACTIVE = {"threshold": 1000, "leak": -40, "refrac": 2}


def network(steps: int, size: int, connections: list[Network]) -> Network:
    """One population, whose neurons start out of step with each other."""
    kicks = [
        {"step": step, "population": "all", "neurons": list(range(step, size, 23)), "current": 1000}
        for step in range(23)
    ]
    return {
        "format": "tilewright-snn-1",
        "steps": steps,
        "populations": [{"name": "all", "size": size, "params": ACTIVE}],
        "connections": [{"source": "all", "target": "all", **each} for each in connections],
        "stimulus": kicks,
    }


def clustered_synapses(clusters: int, inside: int, outside: float) -> np.ndarray:
    """Rows of source, target and weight. A neuron has `inside` targets in its cluster of 1024 and,
    on average, `outside` in the others. One in five is inhibitory."""
    rng, size = np.random.default_rng(0), 1024 * clusters
    near: np.ndarray = np.repeat(np.arange(size), inside)
    far = rng.permutation(np.repeat(np.arange(size), 4))[: int(outside * size)]
    sources = np.concatenate([near, far])
    hops = np.concatenate([np.zeros_like(near), rng.integers(1, clusters, len(far))])
    targets = (sources // 1024 + hops) % clusters * 1024 + rng.integers(0, 1024, len(sources))
    weights = rng.integers(20, 80, len(sources)) * np.where(sources % 5 == 0, -4, 1)
    return np.stack([sources, targets, weights], axis=1)


def listed(synapses: np.ndarray, steps: int, shuffled: bool = False) -> Network:
    size = int(synapses[:, 0].max()) + 1
    if shuffled:
        names = np.random.default_rng(1).permutation(size)
        synapses = np.column_stack([names[synapses[:, :2]], synapses[:, 2]])
    return network(steps, size, [{"synapses": synapses.tolist()}])


def uniform(steps: int, delay: int) -> Network:
    return network(
        steps, 4096, [{"topology": "random_sparse", "p": 0.01, "weight": 5, "delay": delay}]
    )

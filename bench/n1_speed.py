"""Compiling and simulating spiking networks, beside Brian 2 and the N1's own SDK."""

import json
import os
import statistics
import tempfile
from pathlib import Path
from typing import Any

from support import n1_networks
from support.commands import PROGRAM, command_times, peak_bytes, report

# These networks fill their cores and converge across them, so the chip loses some of their events.
CHIP = ("--chip", "catalyst-n1", "--inexact")
AS_LISTED = ("--placement", "reference")
STEPS = 20000
# Of the SDK at revision fbfd2e5, on a clustered network of this size. It is not run here.
SDK_COMPILE_SECONDS, SDK_EVENTS_PER_SECOND = 2.4, 0.55e6


def save(network: n1_networks.Network, path: Path) -> Path:
    path.write_text(json.dumps(network))
    return path


def median_report(*words: object, repeats: int = 7) -> dict[str, Any]:
    """With the median of each time."""
    runs = [report(*words, *CHIP) for _ in range(repeats)]
    times = [key for key in runs[0] if key.endswith("_seconds")]
    return {**runs[0], **{key: statistics.median(run[key] for run in runs) for key in times}}


def run_brian(network: n1_networks.Network, folder: Path) -> tuple[float, int]:
    """The median CPU time of its compiled simulation loop alone, and its spikes. The equations are
    N1's, on whole numbers that floats hold exactly, so the activity is the same but for losses."""
    import brian2
    import numpy as np

    brian2.set_device("cpp_standalone", directory=str(folder), build_on_run=False)
    brian2.prefs.core.default_float_dtype = np.float32
    brian2.prefs.devices.cpp_standalone.extra_make_args_unix = [f"-j{os.cpu_count()}"]
    brian2.defaultclock.dt = brian2.ms
    (population,), (connection,) = network["populations"], network["connections"]
    model = "v : 1\narrived : 1\nwait : 1"
    constants = population["params"]
    neurons = brian2.NeuronGroup(
        population["size"],
        model,
        threshold="v >= threshold",
        reset="v = 0; wait = refrac",
        namespace=constants,
    )
    neurons.run_regularly(
        "v = clip(v + arrived - leak, 0, inf) * int(wait == 0)\n"
        "wait = clip(wait - 1, 0, inf)\n"
        "arrived = 0",
        when="groups",
    )
    rows = np.array(connection["synapses"])
    synapses = brian2.Synapses(neurons, neurons, "w : 1", on_pre="arrived_post += w")
    synapses.connect(i=rows[:, 0], j=rows[:, 1])
    synapses.w = rows[:, 2]
    kicks = np.array([(n, kick["step"]) for kick in network["stimulus"] for n in kick["neurons"]])
    source = brian2.SpikeGeneratorGroup(
        len(neurons), kicks[:, 0], kicks[:, 1] * brian2.ms, when="start"
    )
    kicker = brian2.Synapses(source, neurons, on_pre="arrived_post += 1000")
    kicker.connect(j="i")
    kicker.pre.when = "before_groups"
    monitor = brian2.SpikeMonitor(neurons)
    brian2.Network(neurons, synapses, source, kicker, monitor).run(network["steps"] * brian2.ms)
    brian2.device.build(directory=str(folder), run=False)
    times = []
    for _ in range(3):
        brian2.device.run(with_output=False)
        times.append(brian2.device._last_run_time)
    return statistics.median(times), int(monitor.num_spikes)


def clustered(folder: Path) -> None:
    synapses = n1_networks.clustered_synapses(4, 31, 1.5)
    network = n1_networks.listed(synapses, STEPS)
    path = save(network, folder / "clustered.json")
    ours = median_report("run", path, *AS_LISTED, "--out", folder)
    rate = ours["synaptic_events"] / ours["run_seconds"]
    emit = ("compile", path, *AS_LISTED, "--emit", "n1", "--out", folder / "stream")
    whole, trial = command_times(PROGRAM, *emit, *CHIP), median_report(*emit)["trial_seconds"]
    compiling = ours["compile_seconds"]
    print(
        f"{ours['neurons']} neurons and {ours['synapses']} synapses compile in"
        f" {compiling * 1e3:.1f} ms, {SDK_COMPILE_SECONDS / compiling:.0f}x the SDK's"
        f" {SDK_COMPILE_SECONDS} s (target at least 200x); the whole command, with reading"
        f" the JSON and writing the listing, takes {(whole.wall - trial) * 1e3:.0f} ms (target at"
        f" most 25) and {trial * 1e3:.0f} ms for its trial"
    )
    print(
        f"{STEPS} steps, with the upload and spikes.csv: {rate / 1e6:.0f} million synaptic events a"
        f" second, {rate / SDK_EVENTS_PER_SECOND:.0f}x the SDK's {SDK_EVENTS_PER_SECOND / 1e6}"
        " million (target at least 200x)"
    )
    seconds, spikes = run_brian(network, folder / "brian")
    cpu = command_times(PROGRAM, "run", path, *CHIP, *AS_LISTED, "--out", folder, repeats=3).cpu
    print(
        f"Brian 2's loop alone: {seconds:.3f} s of CPU for {spikes} spikes, against {cpu:.3f} s"
        f" for our whole command and {ours['spikes']}, {seconds / cpu:.2f}x (target above 1x)"
    )


def placements(folder: Path) -> None:
    shuffled = n1_networks.listed(n1_networks.clustered_synapses(4, 31, 1.5), 50, shuffled=True)
    for name, network in (("shuffled clusters", shuffled), ("uniform", n1_networks.uniform(50, 1))):
        ours = median_report(
            "run", save(network, folder / "placed.json"), "--out", folder, repeats=3
        )
        seconds = ours["compile_seconds"] + ours["trial_seconds"]
        lost = sum(row["count"] for row in ours.get("losses", []))
        print(
            f"{name}, {ours['synapses']} synapses: {ours['cores_used']} cores and {ours['relays']}"
            f" helpers by {ours['placement']}, in {seconds * 1e3:.0f} ms;"
            f" {lost} losses in {ours['synaptic_events']} events"
        )


def full_chip(folder: Path) -> None:
    synapses = n1_networks.clustered_synapses(128, 30, 1)
    path = save(n1_networks.listed(synapses, 1000), folder / "full.json")
    peak = peak_bytes(PROGRAM, "run", path, *CHIP, *AS_LISTED, "--out", folder)
    one, many = (
        median_report("run", path, *AS_LISTED, "--out", folder, *flags, repeats=3)
        for flags in (["--threads=1"], [])
    )
    print(
        f"{one['neurons']} neurons and {one['synapses']} synapses: peak memory {peak / 1e6:.0f} MB"
        f" (target under 500 MB); {one['run_seconds']:.2f} s on one thread and"
        f" {many['run_seconds']:.2f} s on all"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for part in (clustered, placements, full_chip):
            part(Path(folder))


if __name__ == "__main__":
    main()

"""Nothing that makes a chip faster is free, and the mapper can be asked to save energy."""

import pytest

GEMM = ("sim", "gemm:512x512x512", "--chip", "edge-npu", "--dtype", "f16")


def figures(tilewright, *keys):
    return tilewright.json(*GEMM, *(word for key in keys for word in ("--set", key)))


def cost(report, part):
    return next(row["joules_each"] for row in report["energy_by_part"] if row["part"] == part)


@pytest.mark.parametrize(
    "key, part",
    [
        ("dram.channels=16", "interfaces"),
        ("dram.bandwidth=1000 GB/s", "interfaces"),
        ("link.bandwidth=50 GB/s", "interfaces"),
        ("matrix.sparsity=2:4", "matrix"),
        ("matrix.packing=4", "matrix"),
        ("scratchpad.bandwidth=16384 B/cycle", "scratchpad"),
    ],
)
def test_area_follows_the_design(tilewright, key, part):
    before, after = figures(tilewright), figures(tilewright, key)
    assert after["area_mm2_by_part"][part] > 1.01 * before["area_mm2_by_part"][part]
    assert sum(after["area_mm2_by_part"].values()) == pytest.approx(after["area_mm2"])


def test_a_faster_clock_takes_more_energy(tilewright):
    slow, nominal, fast = (figures(tilewright, f"clock={n} GHz") for n in (0.5, 1, 2))
    assert cost(slow, "matrix") == cost(nominal, "matrix")
    assert cost(fast, "matrix") == pytest.approx(16 / 9 * cost(nominal, "matrix"))
    assert cost(fast, "dram") == cost(nominal, "dram")
    assert fast["energy_joules"] > nominal["energy_joules"]


def test_a_larger_memory_costs_more_for_each_byte(tilewright):
    sizes = [figures(tilewright, f"scratchpad.size={n} MiB") for n in (1, 4, 64)]
    assert (
        cost(sizes[0], "scratchpad") < cost(sizes[1], "scratchpad") < cost(sizes[2], "scratchpad")
    )


def test_links_between_chips_cost_their_bytes(tilewright):
    report = tilewright.json("sim", "all-reduce:4096", "--chip", "edge-npu", "--chips", 4)
    sent = next(row for row in report["energy_by_part"] if row["part"] == "chip link")
    assert sent["events"] == 2 * (4 - 1) * 4096 * 4


def test_each_objective_is_best_at_its_own(tilewright):
    flags = ("sim", "resnet18", "--chip", "edge-npu", "--dtype", "f16")
    flags += ("--set", "scratchpad.size=256 KiB", "--set", "dram.channels=16")
    time, energy, edp = (
        tilewright.json(*flags, "--objective", aim) for aim in ("time", "energy", "edp")
    )
    assert time["cycles"] <= min(energy["cycles"], edp["cycles"])
    assert energy["energy_joules"] < 0.98 * time["energy_joules"]
    assert edp["energy_joules"] * edp["cycles"] <= time["energy_joules"] * time["cycles"]

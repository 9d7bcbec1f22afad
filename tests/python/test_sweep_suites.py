"""Suites, limits and following keys of a sweep, against single simulations."""

import pytest

CHIP = ("--chip", "edge-npu")
MODELS = {"gemm:256x256x256": 1, "gemm:8x2048x512": 2.5, "gemm:2048x16x16": 1}
SUITE = ("gemm:256x256x256", "--also", "2.5 * gemm:8x2048x512", "--also", "gemm:2048x16x16")
GRID = ("--vary", "matrix.rows=8,16,64", "--vary", "scratchpad.size=64 KiB,1 MiB")


def test_the_best_design_under_a_budget(tilewright):
    designs = {}
    for rows in (8, 16, 64):
        for size in ("64 KiB", "1 MiB"):
            keys = (f"matrix.rows={rows}", f"matrix.cols={2 * rows}", f"scratchpad.size={size}")
            flags = [word for key in keys for word in ("--set", key)]
            runs = [tilewright.json("sim", model, *CHIP, *flags) for model in MODELS]
            designs[rows, size] = {
                key: sum(
                    weight * run[key] for weight, run in zip(MODELS.values(), runs, strict=True)
                )
                for key in ("seconds", "energy_joules")
            } | {"area_mm2": runs[0]["area_mm2"]}
    area = sorted(design["area_mm2"] for design in designs.values())[3] * 1.001
    within = {key: design for key, design in designs.items() if design["area_mm2"] <= area}
    flags = (*CHIP, *GRID, "--follow", "matrix.cols=2*matrix.rows", "--limit", f"area_mm2<={area}")
    for goal in ("seconds", "energy_joules", "area_mm2"):
        report = tilewright.json("sweep", *SUITE, *flags, "--best", goal)
        for point in report["points"]:
            key = point["matrix"]["rows"], point["scratchpad"]["size"]
            assert {name: point[name] for name in designs[key]} == pytest.approx(designs[key])
            assert (point["breaks"] is None) == (key in within)
            assert key in within or point["pareto"] == "no"
        (best,) = report["best"]
        assert best[goal] == pytest.approx(min(design[goal] for design in within.values()))


@pytest.mark.parametrize(
    "follower, values",
    [
        ("matrix.cols=1024/matrix.rows", [128, 128, 64, 64, 16, 16]),
        ("shared.size=scratchpad.size", ["64 KiB", "1 MiB"] * 3),
        ("shared.size = 4 * scratchpad.size", ["256 KiB", "4 MiB"] * 3),
        ("dram.bandwidth=matrix.rows/8 GB/s", [f"{n} GB/s" for n in (1, 1, 2, 2, 8, 8)]),
    ],
)
def test_a_key_follows_others(tilewright, follower, values):
    report = tilewright.json("sweep", "gemm:64x64x64", *CHIP, *GRID, "--follow", follower)
    part, key = follower.split("=")[0].strip().split(".")
    assert [point[part][key] for point in report["points"]] == values
    assert report["impossible_count"] == 0


def test_no_point_within_the_limits(tilewright):
    report = tilewright.json("sweep", "gemm:64x64x64", *CHIP, *GRID, "--limit", "seconds < 1e-12")
    assert "best" not in report and "no point is within the limits" in report["notes"]


@pytest.mark.parametrize(
    "flags, cause",
    [
        (("--limit", "area_mm2=2"), "as in 'area_mm2<=2'"),
        (("--limit", "area_mm2<=2 mm2"), "no unit"),
        (("--limit", "area_mm<=2"), "the nearest is 'area_mm2'"),
        (("--best", "second"), "the nearest is 'seconds'"),
        (("--follow", "matrix.cols=cores"), "a key of --vary at 'cores'"),
        (("--follow", "matrix.rows=2"), "varied twice"),
        (("--follow", "shared.size=scratchpad.size*2 MiB"), "only one factor"),
        (("--also", "0*resnet18"), "above 0"),
        (("--also", "absent.onnx"), "absent.onnx"),
    ],
)
def test_mistakes_are_named(tilewright, flags, cause):
    done = tilewright.attempt("sweep", "gemm:64x64x64", *CHIP, *GRID, *flags)
    assert done.returncode and cause in done.stderr

"""Emitted projects compile and link with TT-Metalium 0.59.0, which METALIUM_PREFIX names."""

import dataclasses
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from kernel_compiler import KernelCompiler, Stage
from metalium_projects import (
    CASES,
    assert_elementwise,
    elementwise,
    longest_formula,
    normalised_often,
)

# Between them, these two make nearly every call.
OTHER_CHIP = {"perceptron": "blackhole-p150", "functions": "blackhole-p150"}
ALL = CASES | {
    f"{name} on {chip}": dataclasses.replace(CASES[name], chip=chip)
    for name, chip in OTHER_CHIP.items()
}
for chip in "wormhole-n150", "blackhole-p150":
    ALL[f"elementwise on {chip}"] = elementwise(chip=chip)
ALL["longest formula"] = longest_formula()
ALL["largest kernel"] = normalised_often(8)


@pytest.fixture(scope="module")
def prefix():
    if "METALIUM_PREFIX" not in os.environ:
        pytest.skip("TT-Metalium is not installed; `make test-metalium` installs it")
    return Path(os.environ["METALIUM_PREFIX"]).resolve()


@pytest.fixture(scope="module")
def compiler(prefix, tmp_path_factory):
    return KernelCompiler(prefix, tmp_path_factory.mktemp("metalium"))


def read_stages(project):
    text = (project / "host/model.cpp").read_text()
    architecture, fidelity = (
        re.search(rf"{kind}::(\w+)", text)[1] for kind in ("Architecture", "Fidelity")
    )
    return [
        Stage(
            architecture,
            fidelity,
            ".f32_dst = true" in part,
            ".all_dst = true" in part,
            [
                (name, direct == "true")
                for name, direct in re.findall(
                    r"Format::(\w+), .pages.*unpacks_to_dst = (\w+)", part
                )
            ],
        )
        for part in text.split("const Stage ")[1:]
    ]


@pytest.mark.parametrize("name", ALL)
def test_every_kernel_links_and_fits(tilewright, compiler, tmp_path, name):
    tilewright(*ALL[name].arguments(tmp_path))
    project = tmp_path / "project"
    stages = read_stages(project)
    launches = json.loads((project / "launches.json").read_text())["launches"]
    for launch in {each["source"]: each for each in launches}.values():
        source, stage = project / launch["source"], stages[launch["stage"]]
        for footprint in compiler.footprints(tmp_path, source, launch, stage):
            assert footprint.fits, launch["source"]


@pytest.fixture
def build_changed(tilewright, compiler, tmp_path):
    def build(old, new):
        tilewright(*CASES["reuse"].arguments(tmp_path))
        project = tmp_path / "project"
        launches = json.loads((project / "launches.json").read_text())["launches"]
        launch = next(each for each in launches if each["engine"] == "compute")
        source = project / launch["source"]
        source.write_text(source.read_text().replace(old, new, 1))
        return compiler.footprints(tmp_path, source, launch, read_stages(project)[0])

    return build


def test_a_wrong_call_does_not_compile(build_changed):
    with pytest.raises(AssertionError, match="too many arguments"):
        build_changed("cb_wait_front(", "cb_wait_front(0, ")


def test_a_stack_that_reaches_the_data_is_noticed(build_changed):
    hog = "volatile char hog[900]; hog[argument(0)] = 0; cb_wait_front("
    unpacker, *_ = build_changed("cb_wait_front(", hog)
    assert unpacker.stack > 900 and not unpacker.fits


def build_host(folder, *settings):
    for arguments in (
        ["-S", "project", "-B", "build", "-G", "Ninja", *settings],
        ["--build", "build"],
    ):
        done = subprocess.run(["cmake", *arguments], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]


def test_the_host_program_builds_with_its_own_cmake_files(tilewright, prefix, tmp_path):
    tilewright(*CASES["encoder"].arguments(tmp_path))
    build_host(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert (tmp_path / "build/host").exists()


@pytest.mark.parametrize("name", ALL)
def test_a_project_runs_on_ttsim(tilewright, prefix, tmp_path, name):
    variable = "TTSIM_" + ALL[name].chip.split("-")[0].upper()
    if variable not in os.environ:
        pytest.skip(f"{variable} does not name a libttsim.so")
    tilewright(*ALL[name].arguments(tmp_path))
    build_host(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", f"-DTTSIM={os.environ[variable]}")
    done = subprocess.run(["build/host", "project"], cwd=tmp_path, capture_output=True, text=True)
    if name.startswith("elementwise"):
        assert_elementwise(ALL[name], tmp_path / "project")
    assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]

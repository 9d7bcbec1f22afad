"""Emitted projects compile with TT-Metalium 0.59.0, which METALIUM_PREFIX names."""

import dataclasses
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from kernel_compiler import KernelCompiler, Stage
from metalium_projects import CASES

KIB = 1024
CODE_LIMITS = {
    "wormhole": {"dm0": 48 * KIB, "dm1": 16 * KIB, "compute": 24 * KIB},
    "blackhole": {"dm0": 48 * KIB, "dm1": 24 * KIB, "compute": 24 * KIB},
}
# Between them, these two make nearly every call.
OTHER_CHIP = {"perceptron": "blackhole-p150", "functions": "blackhole-p150"}
ALL = CASES | {
    f"{name} on {chip}": dataclasses.replace(CASES[name], chip=chip)
    for name, chip in OTHER_CHIP.items()
}


@pytest.fixture
def prefix():
    if "METALIUM_PREFIX" not in os.environ:
        pytest.skip("TT-Metalium is not installed; `make test-metalium` installs it")
    return Path(os.environ["METALIUM_PREFIX"]).resolve()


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
def test_every_kernel_compiles_and_fits(tilewright, prefix, tmp_path, name):
    tilewright(*ALL[name].arguments(tmp_path))
    project, compiler = tmp_path / "project", KernelCompiler(prefix)
    stages = read_stages(project)
    for launch in json.loads((project / "launches.json").read_text())["launches"]:
        stage = stages[launch["stage"]]
        sizes = compiler.code_sizes(tmp_path, project / launch["source"], launch, stage)
        assert max(sizes) <= CODE_LIMITS[stage.architecture][launch["engine"]], launch["source"]


def test_a_wrong_call_does_not_compile(tilewright, prefix, tmp_path):
    tilewright(*CASES["reuse"].arguments(tmp_path))
    project = tmp_path / "project"
    launch = json.loads((project / "launches.json").read_text())["launches"][0]
    source = project / launch["source"]
    source.write_text(source.read_text().replace("cb_wait_front(", "cb_wait_front(0, "))
    with pytest.raises(AssertionError, match="too many arguments"):
        KernelCompiler(prefix).code_sizes(tmp_path, source, launch, read_stages(project)[0])


def test_the_host_program_builds_with_its_own_cmake_files(tilewright, prefix, tmp_path):
    tilewright(*CASES["encoder"].arguments(tmp_path))
    build = tmp_path / "build"
    for arguments in (
        ["-S", tmp_path / "project", "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"],
        ["--build", build],
    ):
        done = subprocess.run(["cmake", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]
    assert (build / "host").exists()

"""Emitted TT-Metalium projects, run whole on a functional mock and compared with ONNX Runtime."""

import json
import re
import subprocess

import numpy as np
import onnxruntime
import pytest
from metalium_projects import (
    CASES,
    MOCK,
    Case,
    Mock,
    assert_elementwise,
    attention,
    elementwise,
    matmul,
    normalised_often,
)


@pytest.fixture(scope="module")
def built():
    return {}


@pytest.fixture
def run_on_mock(built, tmp_path_factory):
    def run(project, chip="wormhole"):
        if not built:
            built["mock"] = Mock(tmp_path_factory.mktemp("mock"), project)
        return built["mock"].run(project, chip)

    return run


@pytest.mark.parametrize("name", CASES)
def test_a_project_computes_its_model(tilewright, run_on_mock, tmp_path, name):
    case, project = CASES[name], tmp_path / "project"
    tilewright(*case.arguments(tmp_path))
    done = run_on_mock(project, case.chip)
    assert done.returncode == 0 and "y: agrees" in done.stdout, done.stdout + done.stderr
    inputs = {
        port: np.fromfile(project / f"data/input_{i}.f32", "f")
        .reshape(shape)
        .astype(case.type_of(port))
        for i, (port, shape) in enumerate(case.inputs.items())
    }
    (want,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, inputs)
    got = np.fromfile(project / "data/output_0.f32", "f").reshape(want.shape)
    assert np.abs(got - want).max() <= case.tolerance * np.abs(want).max()


@pytest.mark.parametrize(
    ("file", "old", "new", "complaint"),
    [
        (
            "movement.hpp",
            "    noc_async_read_barrier();\n    noc_async_write",
            "    noc_async_write",
            "outstanding",
        ),
        ("movement.hpp", "noc_index == 0", "noc_index != 0", "corners follow the flow"),
        ("movement.hpp", "max_of(count, 0)", "count + 1", "no kernel hangs"),
        ("compute.hpp", "pack_adds(accumulate)", "(void)accumulate", "DIFFERS"),
    ],
)
def test_the_mock_and_the_host_notice_a_slip(
    tilewright, run_on_mock, tmp_path, file, old, new, complaint
):
    tilewright(*matmul("multicast-2d-direct").arguments(tmp_path))
    path = tmp_path / "project/kernels" / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    done = run_on_mock(tmp_path / "project")
    assert done.returncode != 0 and complaint in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("binary_op_init_common(in, in, out)", "init_sfpu(in, out)", "zero flag"),
        ("    await_set_up();\n", "", "waits until Dst's format is set"),
    ],
)
def test_the_mock_notices_a_wrong_set_up(tilewright, run_on_mock, tmp_path, old, new, complaint):
    tilewright(*Case(["y = Softmax(x)"], {"x": [4, 40]}).arguments(tmp_path))
    path = tmp_path / "project/kernels/metalium.hpp"
    path.write_text(path.read_text().replace(old, new))
    assert complaint in run_on_mock(tmp_path / "project").stderr


def test_the_mock_notices_a_link_that_is_read_too_soon(tilewright, run_on_mock, tmp_path):
    tilewright(*CASES["causal"].arguments(tmp_path))
    path = tmp_path / "project/kernels/compute.hpp"
    path.write_text(path.read_text().replace("hold(empty, 1);", "return;"))
    assert "waits for the packer" in run_on_mock(tmp_path / "project").stderr


def test_a_causal_mask_is_exact_past_the_matrix_units_bits(tilewright, run_on_mock, tmp_path):
    """With equal scores, a row's result is the mean of the values that it sees."""
    case = attention(8, 2100, causal=True, flags=("--set", "scratchpad.size=256 KiB"))
    case.weights["mask"] = np.triu(np.full((8, 2100), -np.inf, "f"), 2093)
    values = np.zeros((2, 2100, 32), "f")
    values[:, 2092:] = 1
    case.given = {"q": np.zeros((2, 8, 32), "f"), "v": values}
    tilewright(*case.arguments(tmp_path))
    assert " int32[" in (tmp_path / "project/program.tile").read_text()
    run_on_mock(tmp_path / "project")
    got = np.fromfile(tmp_path / "project/data/output_0.f32", "f").reshape(2, 8, 32)
    np.testing.assert_allclose(got[0, :, 0], np.arange(1, 9) / np.arange(2093, 2101), 0.01)


def test_the_mock_takes_only_constant_places_in_dst():
    source = '#include "sfpi.hpp"\nfloat load(int at) { return sfpi::dst_reg[at]; }'
    command = ["g++", "-std=c++20", "-fsyntax-only", "-I", MOCK, "-xc++", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert "is not a constant expression" in done.stderr


def test_each_function_is_within_its_error(tilewright, run_on_mock, tmp_path):
    case = elementwise()
    tilewright(*case.arguments(tmp_path))
    run_on_mock(tmp_path / "project")
    assert_elementwise(case, tmp_path / "project")


SHARED_BY_RELEASES = r"cb_|noc_|get_|tile_regs_"


def test_one_header_on_each_side_has_what_depends_on_the_version(tilewright, tmp_path):
    tilewright(*CASES["encoder"].arguments(tmp_path))
    api = re.sub(
        r"(?s)namespace mock \{.*?// namespace mock", "", (MOCK / "kernel_api.hpp").read_text()
    )
    calls = set(re.findall(r"(?:void|struct|class) (\w+)", api))
    calls = {name for name in calls if not re.match(SHARED_BY_RELEASES, name)}
    assert {"mm_init", "InterleavedAddrGen", "BroadcastType"} <= calls
    for path in tmp_path.glob("project/[hk]*/**/*.?pp"):
        words = set(re.findall(r"\w+", path.read_text()))
        assert bool(words & {*calls, "metal", "tt_metal", "MAIN"}) == (path.name == "metalium.hpp")


@pytest.mark.parametrize(("version", "words"), [("0.81.1", "Metalium 0.81.1"), ("", "not state")])
def test_cmake_refuses_another_version(tilewright, tmp_path, version, words):
    tilewright(*Case(["y = Relu(x)"], {"x": [32, 32]}).arguments(tmp_path))
    for name in "include/tt-metalium/host_api.hpp", f"conda-meta/tt-metalium-{version}-py_0.json":
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    command = ["cmake", "-S", "project", "-B", "build", f"-DCMAKE_PREFIX_PATH={tmp_path}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode != 0 and words in " ".join(done.stderr.split())


def test_an_even_matmul_has_few_sources_and_uses_the_fast_networks(tilewright, tmp_path):
    case = matmul("multicast-2d", (512, 256, 512), pins={"grid": [8, 8]})
    tilewright(*case.arguments(tmp_path))
    launches = json.loads((tmp_path / "project/launches.json").read_text())["launches"]
    sites = [
        (launch["engine"], x, y)
        for launch in launches
        for x0, y0, x1, y1 in launch["rectangles"]
        for x in range(x0, x1 + 1)
        for y in range(y0, y1 + 1)
    ]
    assert len(sites) == len(set(sites)) == 3 * 64
    assert len(launches) <= 8
    sources = [
        ((tmp_path / "project" / each["source"]).read_text(), each["noc"]) for each in launches
    ]
    assert {noc for text, noc in sources if "read_tiles" in text} == {0}
    assert {noc for text, noc in sources if "write_tiles" in text} == {1}


def test_the_emitted_schedule_is_the_one_that_is_timed(tilewright, tmp_path):
    case = CASES["perceptron"]
    tilewright(*case.arguments(tmp_path))
    model, program = (
        tilewright.json("sim", tmp_path / name, "--chip", case.chip)
        for name in ("model.onnx", "project/program.tile")
    )
    assert model["compute_cycles"] == program["compute_cycles"] > 0
    assert [each["cycles"] for each in model["layers"]] == [
        each["cycles"] for each in program["layers"]
    ]


def test_work_in_pieces_is_in_the_emitted_programs_time(tilewright, tmp_path):
    case, program = CASES["residual block"], tmp_path / "project/program.tile"
    figures = tilewright.json(*case.arguments(tmp_path))
    assert figures["cycles"] == tilewright.json("sim", program, "--chip", case.chip)["cycles"]
    program.write_text(re.sub(r" busy \d+", "", program.read_text()))
    without = tilewright.json("sim", program, "--chip", case.chip)["cycles"]
    assert figures["mapped_cycles"] < without < figures["cycles"] / 2


def test_names_stay_text(tilewright, run_on_mock, tmp_path):
    name = '../a "b" */ \\\n#error é %s??/'
    case = Case(["y = Relu(x)"], {"x": [32, 32]})
    model = case.model()
    model.graph.node[0].name = model.graph.node[0].output[0] = model.graph.output[0].name = name
    tilewright(*case.arguments(tmp_path, model))
    assert len(list(tmp_path.glob("project/kernels/0_*/*.cpp"))) == 3
    assert run_on_mock(tmp_path / "project").stdout.startswith(f"{name}: agrees")


HUGE = {"n": np.array([5, 2**24 + 1])}
IMAGE = {"x": [1, 4, 16, 16]}


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (Case(["y = Conv(x, w)"], IMAGE, {"w": [8, 4, 3, 3]}, ("--dtype", "bfp8")), "'y' (Conv)"),
        (Case(["y = Sin(x)"], IMAGE), "the function 'sin'"),
        (Case(["y = CumSum(x, axis)"], IMAGE, {"axis": np.array(3)}), "a running sum"),
        (Case([("y = Cast(n)", {"to": 1})], {"n": [2]}, given=HUGE), "integers beyond 2^24"),
        (Case(["y = Relu(x)"], IMAGE, flags=("--dtype", "f16")), "f16 values"),
    ],
)
def test_the_rest_is_refused_by_name(tilewright, tmp_path, case, words):
    message = tilewright.refuses(*case.arguments(tmp_path))
    assert "does not cover" in message and words in message
    assert not (tmp_path / "project").exists()


def test_a_kernel_that_is_too_large_is_refused(tilewright, tmp_path):
    message = tilewright.refuses(*normalised_often(10).arguments(tmp_path))
    assert "layer '" in message and "too large for its processor" in message
    assert not (tmp_path / "project").exists()


def test_another_chip_is_refused(tilewright, tmp_path):
    case = Case(["y = Relu(x)"], IMAGE, chip="tpu-v2")
    assert "needs a Tensix chip" in tilewright.refuses(*case.arguments(tmp_path), status=2)

"""`tilewright scalesim` on tidy, untidy and wrong files, and the same files under `sim`."""

import numpy as np
import pytest

CONFIG = """[general]
run_name = run
[architecture_presets]
ArrayHeight: 4
ArrayWidth: 6
IfmapSramSzkB: 1
FilterSramSzkB: 1
OfmapSramSzkB: 1
Dataflow: ws
Bandwidth: 3
[run_presets]
InterfaceBandwidth: CALC
"""
USER = CONFIG.replace("CALC", "USER")
SPARSE = CONFIG + "[sparsity]\nSparsitySupport: true\nSparseRep: csr\n"
ROW_WISE = "OptimizedMapping: true\nBlockSize: 8\nRandomNumberGeneratorSeed: 40\n"
HEADER = (
    "Layer name, IFMAP Height, IFMAP Width, Filter Height, Filter Width, Channels, Num Filter,"
    " Strides,\n"
)
ROW = "a, 10, 10, 3, 3, 4, 9, 1,\n"
CONV = HEADER + ROW
TWO_STRIDES = HEADER.replace("Strides", "Stride height,Stride width")
# As scalesim 3.0.0 reports that layer.
COMPUTE = "0, 1470, 1367, 0, 63.20409656181419, 75.0, 59.25925925925925,"


class Run:
    def __init__(self, program, folder):
        self.program, self.folder, self.out = program, folder, folder / "a/b/run"

    def files(self, config, topology):
        (self.folder / "c.cfg").write_bytes(config.encode())
        (self.folder / "t.csv").write_bytes(topology.encode())
        return self.folder / "c.cfg", self.folder / "t.csv"

    def attempt(self, config=CONFIG, topology=CONV, *flags):
        cfg, csv = self.files(config, topology)
        flags = flags if "-s" in flags else (*flags, "-s", "N")
        return self.program.attempt("scalesim", "-c", cfg, "-t", csv, "-p", self.out.parent, *flags)

    def __call__(self, *args, report="COMPUTE"):
        self.done = self.attempt(*args)
        assert self.done.returncode == 0, self.done.stderr
        return (self.out / f"{report}_REPORT.csv").read_text().splitlines()[1:]


@pytest.fixture
def run(tilewright, tmp_path):
    return Run(tilewright, tmp_path)


def test_recorded_reports_are_equal_byte_for_byte(tilewright, shared, tmp_path):
    cases = [mode.parent for mode in (shared / "reference/scalesim").glob("*/mode")]
    assert cases
    for case in cases:
        files = ["-c", case / "config.cfg", "-t", case / "topology.csv", "-p", tmp_path]
        tilewright("scalesim", *files, "-i", (case / "mode").read_text().strip(), "-s", "N")
        for report in case.glob("*_REPORT.csv"):
            assert (tmp_path / case.name / report.name).read_bytes() == report.read_bytes()


def test_a_tidy_run_prints_its_figures_and_no_note(run):
    assert run() == [COMPUTE]
    assert "Running Layer 0\nTotal cycles: 1470\nCompute cycles: 1367\n" in run.done.stdout
    assert run.done.stdout.endswith("Run Complete ****************\n")
    assert run.done.stderr == ""
    assert len(list(run.out.iterdir())) == 3


@pytest.mark.parametrize(
    "topology, note",
    [
        (ROW, "t.csv:1: there is no header"),
        (HEADER + ROW[:-2], "t.csv:2: the row has no final comma"),
        ("\ufeff" + CONV.replace("\n", "\r\n").replace(" ", "\u00a0"), ""),
        (CONV.replace(",", "\t"), ""),
        (CONV.replace(",", ";").upper(), ""),
        ("My net,2024\n,,,\n" + HEADER + "Stage one,\n,,,,\n" + ROW, "t.csv:4: 'Stage one'"),
        (HEADER + ROW[:-1] + " the first: a remark\n", ""),
        (HEADER[:-1] + ",,Eh\n" + ROW[:-1] + ",,8\n", ""),
        (HEADER[:-1] + "Batch Size,\n" + ROW[:-1] + "4,\n", "for one input"),
        (HEADER.replace("IFMAP Height", "IFMAP Width") + ROW, ""),
        (CONV + ROW.replace("a", "Total"), "t.csv:3: the total is skipped"),
        (TWO_STRIDES + ROW[:-1] + "1,\n", ""),
        ("n,h,w,r,s,c,f,t,\n" + ROW, ""),
        (
            HEADER.replace("Channels, Num Filter", "Num Filter, Channels")
            + "a, 10, 10, 3, 3, 9, 4, 1,\n",
            "by their names",
        ),
    ],
)
def test_untidy_topologies_give_the_same_report(run, topology, note):
    assert run(CONFIG, topology) == [COMPUTE]
    assert note in run.done.stderr


@pytest.mark.parametrize(
    "old, new",
    [
        ("ws", "WS"),
        ("CALC", "calc"),
        (": 4", " = 4 # remark"),
        ("\nArray", "\n  ARRAY"),
        ("\n", "\r\n"),
        ("[general]", "# " + "long " * 99 + "\n[General]"),
        ("[run_presets]", '[network_presets]\nTopologyCsvLoc = "x.csv"\n[run_presets]'),
        ("[run_presets]", "IfmapOffset: 77\n[layout]\nIfmapCustomLayout: True\n[run_presets]"),
    ],
)
def test_untidy_configurations_give_the_same_report(run, old, new):
    assert run(CONFIG.replace(old, new)) == [COMPUTE]


@pytest.mark.parametrize(
    "config, topology, message",
    [
        (CONFIG.replace("ws", "rs"), CONV, "c.cfg:9: Dataflow is 'rs'"),
        (CONFIG.replace("OfmapSramSzkB: 1", "OfmapSramSzkB: 0"), CONV, "c.cfg:8: OfmapSramSzkB"),
        (CONFIG.replace("ArrayWidth: 6\n", ""), CONV, "without ArrayWidth"),
        (CONFIG.replace("= run", "= ../up"), CONV, "c.cfg:2: run_name"),
        (CONFIG + "ArrayWidth: 7\n", CONV, "c.cfg:13: ArrayWidth is '7' here and '6' on line 5"),
        (CONFIG + "nonsense\n", CONV, "c.cfg:13: expected"),
        (CONFIG + "UseRamulatorTrace: True\n", CONV, "c.cfg:13: Ramulator"),
        (USER + "[layout]\nFilterCustomLayout: True\n", CONV, "c.cfg:14: a custom layout"),
        (SPARSE + ROW_WISE, CONV, "c.cfg:17: BlockSize"),
        (SPARSE.replace("ws", "os") + ROW_WISE, CONV, "c.cfg:9: Dataflow"),
        (SPARSE.replace("csr", "coo"), CONV, "c.cfg:15: SparseRep"),
        (CONFIG, HEADER + "a, 2, 2, 3, 3, 4, 9, 1,\n", "t.csv:2: the 3x3 filter is larger"),
        (CONFIG, CONV + "b, 9, 9, 3, 3, 4, 9, 0,\n", "t.csv:3: Strides (field 8)"),
        (CONFIG, CONV + "b, 9, 9, 3, 3, 4,\n", "t.csv:3: Num Filter (field 7) is missing"),
        (CONFIG, HEADER + "b, H, W, R, S, C, F, U,\n", "t.csv:2: IFMAP Height (field 2) is 'H'"),
        (CONFIG, HEADER + ROW[:-1] + "5:4,\n", "t.csv:2: Sparsity"),
        (CONFIG, "Layer, M, N, K,\ng, 2, 2, 2,\n", "pass '-i gemm'"),
        (CONFIG, TWO_STRIDES + ROW[:-1] + "2,\n", "t.csv:2: the stride is 1 down and '2' across"),
        (CONFIG, HEADER, "no layers"),
        (CONFIG, HEADER + "a" + ", 2000000000" * 7 + ",\n", "t.csv:2: layer 'a': the layer has"),
        (CONFIG, HEADER + "DP, 3, 3, 3, 3, 9999999, 1, 1,\n", "limit of 250000 rows"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, config, topology, message):
    done = run.attempt(config, topology)
    assert done.returncode == 1 and message in done.stderr
    assert not (run.folder / "a").exists()


def test_a_missing_file_is_an_error(run):
    assert "gone.csv" in run.attempt(CONFIG, CONV, "-l", run.folder / "gone.csv").stderr
    assert "gone.cfg" in run.program.refuses("scalesim", "-c", run.folder / "gone.cfg")


def test_ratios_over_no_cycles_are_zero(run):
    config = CONFIG.replace(": 4", ": 1").replace(": 6", ": 1").replace("ws", "os")
    (row,) = run(config, "Layer, M, N, K,\ng, 1, 1, 1,\n", "-i", "gemm")
    assert row.split(", ")[2:5] == ["0", "0", "0.0"]


def test_reads_use_bandwidth_only_without_bank_keys(run):
    keys = "[layout]\nIfmapSRAMBankBandwidth: {0}\nFilterSRAMBankBandwidth: {0}\n"
    assert run(USER) == run(USER + keys.format(3)) != run(USER + keys.format(9))
    assert "limits only writes" in run.done.stderr


def test_sparsity_survives_a_missing_comma(run):
    rows = run(SPARSE, HEADER + ROW[:-1] + " 2:4", report="SPARSE")
    assert rows[0].startswith("0, csr, 324, 361, 199,")


def test_a_switch_that_scalesim_reads_otherwise_is_noted(run):
    assert run(SPARSE, report="SPARSE") == run(SPARSE.replace("true", "yes"), report="SPARSE")
    assert "c.cfg:14: SparsitySupport is taken as true" in run.done.stderr


@pytest.mark.parametrize(
    "mode, compute, reads",
    [
        (
            "CALC",
            "0, 2943, 2879, 0, 141.3251128864189, 54.861111111111086, 68.8888888888889,",
            [21939, 632],
        ),
        (
            "USER",
            "0, 908167, 907967, 905088, 0.4481165064369079, 54.861111111111086, 68.8888888888889,",
            [2708127, 1026],
        ),
    ],
)
def test_row_wise_sparsity_gives_the_figures_of_scalesim_3_0_0(run, mode, compute, reads):
    config = SPARSE.replace("CALC", mode).replace(": 4", ": 8") + ROW_WISE
    files = config, HEADER + "a, 12, 12, 3, 3, 7, 31, 1,\n"
    assert run(*files) == [compute]
    detail = run(*files, report="DETAILED_ACCESS")[0].split(", ")
    assert [int(detail[12]), int(detail[15])] == reads


def test_rounding_and_splitting_are_noted(run):
    assert len(run(CONFIG, HEADER + "DP1, 10, 10, 3, 3, 4, 1, 2,\n")) == 4
    assert "rounded up to 5x5" in run.done.stderr and "into 4 layers" in run.done.stderr


@pytest.mark.parametrize("dataflow", ["os", "ws", "is"])
@pytest.mark.parametrize("config", [CONFIG, USER], ids=["calc", "user"])
def test_traces_agree_with_the_report(run, config, dataflow):
    topology = HEADER + "a, 12, 12, 3, 3, 6, 11, 1,\n"
    (row,) = run(config.replace("ws", dataflow), topology, "-s", "Y", report="DETAILED_ACCESS")
    figures = np.array(row.split(",")[1:-1], float).reshape(2, 3, 3)
    for index, (name, size) in enumerate({"IFMAP": 864, "FILTER": 594, "OFMAP": 1100}.items()):
        sram, dram = (
            np.loadtxt(run.out / f"layer0/{name}_{memory}_TRACE.csv", delimiter=",")
            for memory in ("SRAM", "DRAM")
        )
        busy = sram[(sram[:, 1:] >= 0).any(axis=1), 0]
        assert [busy[0], busy[-1]] == list(figures[0, index, :2])
        assert [dram[:, 0].min(), dram[:, 0].max()] == list(figures[1, index, :2])
        addresses = set(range(index * 10**7, index * 10**7 + size))
        assert set(sram[:, 1:].flat) - {-1} == addresses
        if config == CONFIG or name == "OFMAP":
            assert set(dram[:, 1:].flat) - {-1, 1} == addresses - {1}


def test_a_topology_is_a_model_with_its_notes(run):
    _, csv = run.files(CONFIG, ROW + "DP, 6, 6, 3, 3, 5, 2, 2,\n")
    result = run.program.json("inspect", csv)
    assert (result["macs"], result["parameters"]) == (64 * 36 * 9 + 9 * 9 * 10, 36 * 9 + 9 * 10)
    assert "t.csv:1: there is no header" in run.program.attempt("inspect", csv).stderr


def test_sim_takes_the_same_files(run):
    cfg, csv = run.files(CONFIG, CONV + "a, 10, 10, 3, 3, 4, 9, 2,\nDP, 6, 6, 3, 3, 5, 2, 1,\n")
    result = run.program.json("sim", csv, "--chip", cfg)
    assert result["macs"] == 64 * 36 * 9 + 25 * 36 * 9 + 16 * 9 * 10
    assert result["cycles"] >= result["macs"] / 24
    assert {layer["name"] for layer in result["layers"]} == {"a", "a@3", "DP"}


def test_a_gemm_topology_is_an_integer_product_on_an_integer_chip(run):
    cfg, csv = run.files(CONFIG, "Layer, M, N, K,\ng, 7, 5, 7,\n")
    x = np.random.default_rng(0).integers(-128, 128, (7, 7)).astype(np.int8)
    (weights,), _ = run.program.run(csv, {"g.ifmap": np.eye(7, dtype=np.int8)}, "--chip", cfg)
    (product,), _ = run.program.run(csv, {"g.ifmap": x}, "--chip", cfg)
    assert weights.any() and np.array_equal(product, x.astype(np.int32) @ weights)


V1 = """[general]
run_name = ""
[architecture_presets]
ArrayHeight: 12, 48
ArrayWidth: 14
IfmapSramSz: 54
FilterSramSz: 27
OfmapSramSz: 19
"""
V3 = """[architecture_presets]
ArrayHeight: 12
ArrayWidth: 14
IfmapSramSzkB: 54
FilterSramSzkB: 27
OfmapSramSzkB: 19
Dataflow: os
"""
BANKED = "Bandwidth: 16\nInterfaceBandwidth: USER\n"


@pytest.mark.parametrize(
    "text, plain, noted",
    [
        (V1, V3, "the chip takes 12"),
        (V3 + BANKED + "IfmapCustomLayout: True\nIfmapSRAMBankNum: 10\n", V3 + BANKED, "layouts"),
        (V3 + "UseRamulatorTrace: True\n", V3, "UseRamulatorTrace is ignored"),
    ],
)
def test_a_configuration_of_any_version_is_a_chip(tilewright, tmp_path, text, plain, noted):
    def simulate(content):
        (tmp_path / "chip.cfg").write_text(content)
        return tilewright.json("sim", "gemm:300x300x300", "--chip", tmp_path / "chip.cfg")

    got, want = simulate(text), simulate(plain)
    assert noted in " ".join(got.pop("notes")) and "100 KiB" in " ".join(want.pop("notes"))
    assert got == want

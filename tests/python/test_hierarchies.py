"""What a chip's memories do for whole commands."""

import pytest

SMALL_CORE = ("--chip", "edge-npu", "--dtype", "f16", "--set", "scratchpad.size=32 KiB")


def settings(**keys):
    return [
        w for key, value in keys.items() for w in ("--set", f"{key.replace('__', '.')}={value}")
    ]


def rows(report, memory):
    return {row["operand"]: row for row in report["traffic"] if row["memory"] == memory}


@pytest.mark.parametrize("chip", ["eyeriss", "nvdla-large", "gemmini-16x16"])
def test_every_operand_comes_from_dram_and_passes_three_memories(tilewright, chip):
    report = tilewright.json("sim", "gemm:96x200x72", "--chip", chip, "--dtype", "f16")
    dram = rows(report, "dram")
    assert dram["c"]["write_bytes"] == report["dram_write_bytes"] == 2 * 96 * 72
    assert dram["a"]["read_bytes"] + dram["b"]["read_bytes"] == report["dram_read_bytes"]
    assert len({row["memory"] for row in report["traffic"]}) >= 3


@pytest.mark.parametrize("way", ["shared", "multicast"])
def test_cores_read_a_block_once_for_all(tilewright, tmp_path, way):
    chip = (*SMALL_CORE, *settings(cores=16, shared__size="16 KiB", shared__bandwidth="1 TB/s"))
    command = ("sim", "gemm:1024x1024x1024", *chip, *settings(dma__shared_reads=way))
    apart, together = (
        tilewright.json(*command, *more) for more in (settings(dma__shared_reads="none"), ())
    )
    assert together["dram_read_bytes"] <= apart["dram_read_bytes"] / 3
    assert together["cycles"] < apart["cycles"] / 2
    assert bool(rows(together, "shared")) == (way == "shared") == (together["link_bytes"] == 0)

    tilewright(*command, "--write-mapping", tmp_path / "mapping.yaml")
    assert "split: shared-reads" in (tmp_path / "mapping.yaml").read_text()
    again = tilewright.json(*command, "--mapping", tmp_path / "mapping.yaml")
    assert again["cycles"] == together["cycles"]


def test_the_shared_memory_keeps_what_one_core_reads_again(tilewright):
    command = ("sim", "gemm:512x512x512", *SMALL_CORE, *settings(dram__bandwidth="4 GB/s"))
    kept = tilewright.json(*command, *settings(shared__size="1 MiB", shared__bandwidth="64 GB/s"))
    assert kept["dram_read_bytes"] == 2 * 2 * 512 * 512
    assert kept["cycles"] < tilewright.json(*command)["cycles"] / 2


def test_a_chip_with_no_dram_holds_the_model_or_refuses_it(tilewright):
    command = ("sim", "gemm:256x256x256", *SMALL_CORE, *settings(dram__type="none"))
    report = tilewright.json(*command, *settings(shared__size="1 MiB"))
    assert not rows(report, "dram") and rows(report, "shared")["c"]["write_bytes"] == 2 * 256 * 256
    assert report["bound_cycles"] <= report["cycles"] < 2 * report["bound_cycles"]
    assert (
        "shared.size is 64 KiB"
        in tilewright.attempt(*command, *settings(shared__size="64 KiB")).stderr
    )


def test_blocks_that_a_memory_cannot_hold_are_refused_at_their_place(tilewright, tmp_path):
    (tmp_path / "pins.yaml").write_text("layers:\n  gemm: {block: {m: 512, n: 512}}\n")
    command = ("sim", "gemm:512x512x512", "--chip", "nvdla-large")
    message = tilewright.attempt(*command, "--mapping", tmp_path / "pins.yaml").stderr
    assert "pins.yaml:2" in message and "accumulators.size of 32 KiB" in message

    (tmp_path / "p.tile").write_text(
        "tile 1\nbuffer s state scratchpad @0 f16[4]\n"
        "stage { matrix: matmul s[0; 1:1] = s[1; 1:1, 1:1] * s[2; 1:1, 1:1] }"
    )
    message = tilewright.attempt("sim", tmp_path / "p.tile", "--chip", "eyeriss").stderr
    assert (
        "p.tile:3" in message and "operand b, which is not among the scratchpad.operands" in message
    )


def test_one_channel_takes_a_pass_for_each_tap_unless_they_join(tilewright, tmp_path):
    (tmp_path / "conv.csv").write_text(
        "Layer name, IFMAP Height, IFMAP Width, Filter Height, Filter Width, Channels, Num Filter,"
        " Strides,\nconv, 66, 66, 3, 3, 1, 16, 1,\n"
    )
    chip = ("--chip", "gemmini-16x16", *settings(dram__efficiency=1))
    command = ("sim", tmp_path / "conv.csv", *chip, "--fusion")
    passes = 9 * 64 * 64
    assert tilewright.json(*command, "max")["cycles"] < passes
    assert passes < tilewright.json(*command, "vendor")["cycles"] < 1.2 * passes

"""The simulated N1, against what its RTL did with the same commands."""

import csv
from pathlib import Path

import pytest

RECORDINGS = Path(__file__).parents[1] / "snn/recordings"


def cases(folder):
    return list(csv.DictReader((folder / "cases.csv").read_text().splitlines()))


def assert_as_recorded(tilewright, out, stem, cycles, *chip):
    tilewright("run", f"{stem}.commands.bin", *chip, "--out", out)
    for name in ("spikes.csv", "replies.bin"):
        assert (out / name).read_bytes() == Path(f"{stem}.{name}").read_bytes(), (stem, name)
    assert tilewright.json("sim", f"{stem}.commands.bin", *chip)["cycles"] == int(cycles), stem


@pytest.mark.parametrize("case", cases(RECORDINGS), ids=lambda case: case["name"])
def test_random_streams(tilewright, tmp_path, case):
    sizes = [f"--set=core.{key}={case[key]}" for key in ("neurons", "pool")]
    stem = RECORDINGS / case["name"]
    assert_as_recorded(
        tilewright, tmp_path, stem, case["cycles"], "--chip=catalyst-n1-arty-a7", *sizes
    )


def test_streams_of_networks(tilewright, shared, tmp_path):
    folder = shared / "reference/n1-rtl"
    for case in cases(folder):
        chip = ("--chip", case["chip"], "--set", "cores=4")
        assert_as_recorded(tilewright, tmp_path, folder / case["name"], case["cycles"], *chip)


def test_what_a_stream_hardly_meant_is_named(tilewright, tmp_path):
    """Release 0.1 sent only the parameters that differ from a network's defaults."""
    listing, stream = tmp_path / "old.n1", tmp_path / "commands.bin"
    listing.write_text(
        "NEURON core=0 neuron=0..3 id=0 value=700\n"
        "STIMULUS core=0 neuron=259 current=800\n"
        "RUN steps=1\n"
    )
    chip = ("--chip", "catalyst-n1-kria", "--out", tmp_path)
    tilewright("compile", listing, *chip, "--emit", "n1")
    stream.write_bytes(stream.read_bytes() + b"\x11")
    cut, unprogrammed, dropped = tilewright.json("run", stream, *chip)["notes"]
    assert "byte 28: the neuron is 259, which this chip cuts to 3" in cut
    assert "neuron 4 of core 0 was never programmed, nor were 507 others" in unprogrammed
    assert "compile its network again" in unprogrammed
    assert "byte 37: the chip drops the unknown opcode 0x11" in dropped
    assert (tmp_path / "replies.bin").read_bytes() == b"\xaa" * 5 + b"\xdd\0\0\x01\xfd"

"""Tile programs past each stated limit are refused, and large ones below it are not."""

import pytest

CHIP = ("--chip", "tpu-v3-core")
BUFFERS = "buffer d state dram @0 f32[9999] buffer s state scratchpad @0 f32[9999]\n"
LOAD = "load: copy s[0; 8:1] = d[0; 8:1] load: fence\n"
ENDLESS = f"stage {{ for i in {10**15} {{ load: fence }} }}"


def nest(depth, trips, body):
    return (
        "stage {"
        + "".join(f"for i{k} in {trips} {{" for k in range(depth))
        + body
        + "}" * (depth + 1)
    )


def save(folder, text):
    path = folder / "p.tile"
    path.write_text(f"tile 1\n{BUFFERS}{text}")
    return path


PAST_A_LIMIT = {
    "loops": (nest(25, 1, LOAD), "more than 24 deep"),
    "brackets": ("stage { for i in " + "(" * 10**6, "more than 256 deep"),
    "operators": ("stage { for i in " + "x + " * 10**5, "more than 4096 operators"),
    "number": (f"stage {{ for i in {2**60} {{ }} }}", f"from 0 to {2**60 - 1}"),
    "value": (nest(1, 2**40, "for j in i0 * 4294967296 { }"), "reaches 2^60"),
    "axes": ("stage { load: copy s[0; " + "1:1, " * 17, "more than 16 axes"),
    "elements": (f"buffer t state dram @0 f32[{2**48 + 1}]", f"from 0 to {2**48}"),
    "slots": ("buffer r ring load -> store @0 f32[1] slots 65537", "from 1 to 65536"),
    "parameters": ("".join(f"parameter p{k} in 0 .. 1 " for k in range(5)), "more than 4"),
    "forms": (nest(1, 10**9, "for j in i0 { load: fence }"), "too many forms to verify"),
    "cycles": (nest(24, 10**6, LOAD), "more than 2^50 cycles"),
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_a_program_past_a_limit_is_refused(refused_under_cap, tmp_path, limit):
    text, cause = PAST_A_LIMIT[limit]
    message = refused_under_cap("sim", save(tmp_path, text), *CHIP)
    assert "p.tile:3:" in message and cause in message, message


def test_a_file_may_have_256_mib(refused_under_cap, tmp_path):
    path = save(tmp_path, "")
    with open(path, "r+b") as file:
        file.truncate(2**28 + 1)
    assert "256 MiB" in refused_under_cap("sim", path, *CHIP)


def test_an_endless_stage_is_timed_only_by_jumps(tilewright, refused_under_cap, tmp_path):
    path = save(tmp_path, ENDLESS)
    tilewright("sim", path, *CHIP)
    assert "2^32 steps" in refused_under_cap("sim", path, *CHIP, "--exact")
    assert "2^32 steps" in refused_under_cap("run", path, *CHIP, "--out", tmp_path / "out")


def test_an_endless_operation_is_not_executed(refused_under_cap, tmp_path):
    path = save(tmp_path, f"stage {{ matrix: matmul s[0] = s[1; {2**51}:0] * s[1; {2**51}:0] }}")
    assert "2^50 elements" in refused_under_cap("run", path, *CHIP, "--out", tmp_path / "out")


def test_an_empty_range_of_receivers_is_not_walked(tilewright, tmp_path):
    path = save(tmp_path, f"stage counters c {{ load: signal c to (1, 0) .. (0, {10**15}) }}")
    tilewright("sim", path, *CHIP, timeout=20)
    tilewright("run", path, *CHIP, "--out", tmp_path / "out", timeout=20)


def test_a_long_body_is_verified(tilewright, tmp_path):
    report = tilewright.json("sim", save(tmp_path, nest(1, 100, LOAD * 10000)), *CHIP)
    assert report["dram_read_bytes"] == 100 * 10000 * 32


MANY_CORES = (*CHIP, "--set", "cores=4096")
# Core (63, 63) stores to DRAM, a barrier of all cores follows, and core (5, 7) reads it.
BARRIER = """stage grid 64 64 counters arrived, free {{ for i in 100 {{
  if core == 4095 {{ load: copy d[0; 8:1] = s[0; 8:1] load: fence }}
  load: signal arrived to (0, 0)
  if core == 0 {{
    load: wait arrived >= 4096 * (2 * i + 1) - {missing}
    load: signal free to (0, 0) .. (63, 63)
  }}
  load: wait free >= 2 * i + 1
  if core == 453 {{ load: copy s[0; 8:1] = d[0; 8:1] load: fence }}
  load: signal arrived to (0, 0)
  if core == 0 {{
    load: wait arrived >= 4096 * (2 * i + 2)
    load: signal free to (0, 0) .. (63, 63)
  }}
  load: wait free >= 2 * i + 2
}} }}"""


def test_a_barrier_of_4096_cores_is_verified_in_little_memory(refused_under_cap, tmp_path):
    # A later stage's fault shows that the first was passed within the cap.
    late = BARRIER.format(missing=0) + " stage counters c { load: wait c >= 1 }"
    assert "no signal is to come" in refused_under_cap("check", save(tmp_path, late), *MANY_CORES)
    racing = save(tmp_path, BARRIER.format(missing=1))
    assert "reads element 0 of 'd' while" in refused_under_cap("check", racing, *MANY_CORES)


def test_signals_from_every_core_to_every_other(refused_under_cap, tmp_path):
    text = "stage grid 64 64 counters c { load: signal c to (0, 0) .. (63, 63) }"
    assert "the limit of 512 MiB" in refused_under_cap("check", save(tmp_path, text), *MANY_CORES)

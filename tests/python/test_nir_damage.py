"""A damaged NIR file is an ordinary error, whatever it does to HDF5."""

import os
import random
import signal

import pytest
from nir_files import CRASHES, HANGS, sound_bytes, with_first_string_of


@pytest.fixture
def sound(tmp_path):
    return sound_bytes(tmp_path)


@pytest.mark.parametrize(
    ("size", "cause"), [(CRASHES, "crashed"), (HANGS, "ran past its limit of time")]
)
def test_a_crash_or_a_hang_names_its_place(refused_under_cap, tmp_path, sound, size, cause):
    (tmp_path / "bad.nir").write_bytes(with_first_string_of(sound, size))
    message = refused_under_cap("inspect", tmp_path / "bad.nir")
    assert f"bad.nir: the file is damaged: HDF5 {cause} at '/node/type'" in message
    assert message.count("\n") == 1


@pytest.mark.parametrize("type_and_size", ["11203f0008000000", "1000000001000000"])
def test_elements_of_a_gigabyte(refused_under_cap, tmp_path, sound, type_and_size):
    """HDF5's descriptions of a float64 and of a letter, with the size's last byte set."""
    description = bytes.fromhex(type_and_size)
    assert description in sound
    (tmp_path / "bad.nir").write_bytes(sound.replace(description, description[:-1] + b"\x40"))
    assert "damaged" in refused_under_cap("inspect", tmp_path / "bad.nir")


def test_random_damage(tilewright, tmp_path, sound):
    rng = random.Random(1)
    used = [place for place, byte in enumerate(sound) if byte]
    statuses = set()
    for _ in range(20):
        data = bytearray(sound)
        data[rng.choice(used)] = rng.randrange(256)
        (tmp_path / "bad.nir").write_bytes(data)
        done = tilewright.attempt("inspect", tmp_path / "bad.nir")
        assert done.returncode == 0 or "bad.nir" in done.stderr
        statuses.add(done.returncode)
    assert statuses == {0, 1}


def test_a_caller_that_ignores_its_children_and_has_no_standard_input(tilewright, tmp_path, sound):
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        os.close(0)

    (tmp_path / "bad.nir").write_bytes(with_first_string_of(sound, CRASHES))
    done = tilewright.attempt("inspect", tmp_path / "bad.nir", preexec_fn=prepare)
    assert done.returncode == 1 and "the file is damaged" in done.stderr
    done = tilewright.attempt("inspect", tmp_path / "sound.nir", preexec_fn=prepare)
    assert done.returncode == 0 and "LIF" in done.stdout

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import tilewright
from nir_files import CRASHES, sound_bytes, with_first_string_of


def test_threads_read_sound_and_damaged_files_side_by_side(tmp_path):
    (tmp_path / "bad.nir").write_bytes(with_first_string_of(sound_bytes(tmp_path), CRASHES))
    want = dict(tilewright.inspect(tmp_path / "sound.nir"))
    descriptors = len(os.listdir("/proc/self/fd"))

    def read_both(_):
        with pytest.raises(tilewright.BadInputError, match="bad.nir: the file is damaged"):
            tilewright.inspect(tmp_path / "bad.nir")
        return tilewright.inspect(tmp_path / "sound.nir")

    with ThreadPoolExecutor(4) as threads:
        reports = list(threads.map(read_both, range(8)))
    assert all(dict(report) == want for report in reports)
    assert len(os.listdir("/proc/self/fd")) <= descriptors

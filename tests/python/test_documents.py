"""The commands of the README and the tutorial work as they are shown."""

import re
import subprocess

import pytest
from documents import ROOT, blocks, imitate_checkout


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_the_commands_succeed(page, tmp_path):
    imitate_checkout(tmp_path)
    for command in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if make := re.match(r"(?:sudo )?make\b ?([\w-]*)", command):
            # One of these is running this test, and CI runs the others.
            targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
            assert (make[1] or "all") in targets
            continue
        assert not re.search(r"\b(sudo|apt|apt-get|pip)\b", command), "a test installs nothing"
        done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), command

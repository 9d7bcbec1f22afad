"""The manual's commands work as they are shown, and its figures and links hold."""

import re
import subprocess
import sys

import pytest
from documents import ROOT, blocks, imitate_checkout

GUIDES = [f"docs/{page.name}" for page in sorted(ROOT.glob("docs/guide-*.md"))]


def wording(line):
    return " ".join(re.sub(r"[\d.,e-]*\d|─+", "#", line).split())


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", *GUIDES])
def test_the_commands_succeed(page, tmp_path):
    imitate_checkout(tmp_path)
    printed = set()
    for command in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if make := re.match(r"(?:sudo )?make\b ?([\w-]*)", command):
            # One of these is running this test, and CI runs the others.
            targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
            assert (make[1] or "all") in targets
            continue
        assert not re.search(r"\b(sudo|apt|apt-get|pip)\b", command), "a test installs nothing"
        done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
        # A sweep that takes over five seconds reports its progress.
        complaints = re.sub(r"^\d+/\d+ points\n", "", done.stderr, flags=re.MULTILINE)
        assert (done.returncode, complaints) == (0, ""), command
        printed.update(map(wording, done.stdout.splitlines()))
    if page in GUIDES:
        shown = "".join(blocks(page, "text")).splitlines()
        assert [line for line in shown if wording(line) not in printed] == []


@pytest.mark.parametrize("script", ["tpu_v3", "energy"])
def test_the_stated_accuracy_is_the_measured_one(script):
    printed = subprocess.check_output([sys.executable, ROOT / f"validate/{script}.py"], text=True)
    rows = [line for line in printed.splitlines() if line.startswith("| ")]
    stated = (ROOT / "docs/accuracy.md").read_text().splitlines()
    assert rows and [row for row in rows if row not in stated] == []


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                file,
                anchor,
            )

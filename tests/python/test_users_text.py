"""Names from users' files stay text, in the terminal and in spreadsheets."""

import csv
import json
import re
from pathlib import Path

import pytest
from commands import COMMANDS, write_inputs

NAME = "=1+1;@sum(2)\x1b]0;title\x07\x9b2J\u202e"
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
NAMING = ["sim", "sim topology", "sim network", "check", "run network", "compare", "emit tape"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs(tmp_path, NAME)


@pytest.mark.parametrize("name", [*NAMING, "emit n1", "scalesim", "tenants"])
def test_no_name_steers_a_terminal_or_a_spreadsheet(tilewright, name):
    done = tilewright.attempt(*COMMANDS[name])
    assert done.returncode == 0, done.stderr
    assert not CONTROLS.search(done.stdout + done.stderr)
    for path in Path("out").rglob("*.csv"):
        for separator in ",;":
            rows = csv.reader(path.read_text().splitlines(), delimiter=separator)
            assert not [
                cell for row in rows for cell in row if cell.lstrip().startswith(("=", "@"))
            ]


def test_json_keeps_a_name_exactly(tilewright):
    assert tilewright.json(*COMMANDS["sim"])["layers"][0]["name"] == NAME
    assert NAME in [e["name"] for e in json.loads(Path("out/a.json").read_text())["traceEvents"]]


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ([*COMMANDS["check"], "--reference", COMMANDS["check"][1], "--tolerance", "0"], 1),
        (["sim", f"{NAME}.onnx", "--chip", "tpu-v3"], 1),
        (["sim", "open.onnx", NAME], 2),
        (["sim", f"-{NAME}"], 2),
        ([NAME], 2),
    ],
)
def test_no_message_steers_a_terminal(tilewright, command, status):
    message = tilewright.refuses(*command, status=status)
    assert "1+1" in message or "no option" in message
    assert not CONTROLS.search(message)

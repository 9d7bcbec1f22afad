"""The man page and the completion offer what --help does."""

import re
import subprocess


def help_of(tilewright):
    commands = re.findall(r"^  (\w+)  ", tilewright("--help"), re.MULTILINE)
    assert "sim" in commands
    listed = re.compile(r"^  (?:-\w, )?(--[\w-]+)", re.MULTILINE)
    return {
        name: listed.findall(tilewright(name, "--help").split("Options:")[1]) for name in commands
    }


def completions(tilewright, line):
    words = ["tilewright", *line.split(" ")]
    script = (
        'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
        '_tilewright "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"'
    )
    completion = tilewright.path.parent / "manual/tilewright.bash"
    return subprocess.check_output(["bash", "-c", script, completion, *words], text=True).split()


def test_the_man_page_has_every_option_under_its_command(tilewright):
    page = (tilewright.path.parent / "manual/tilewright.1").read_text().replace("\\-", "-")
    sections = dict(re.findall(r'^\.SH "tilewright (\w+)(.*?)(?=^\.SH)', page, re.M | re.S))
    found = {name: re.findall(r"\\fB(--[\w-]+)", text) for name, text in sections.items()}
    assert found == help_of(tilewright)


def test_completion_knows_commands_options_and_values(tilewright):
    commands = help_of(tilewright)
    assert completions(tilewright, "") == ["--help", "--version", *commands]
    for name, options in commands.items():
        assert completions(tilewright, f"{name} --") == ["--help", *options]
    presets = [chip["name"] for chip in tilewright.json("chips")["chips"]]
    assert completions(tilewright, "sim m.onnx --chip ") == presets
    assert completions(tilewright, "chips ") == presets
    assert completions(tilewright, "sim m.onnx --fusion v") == ["vendor"]
    assert completions(tilewright, "sim ") == []

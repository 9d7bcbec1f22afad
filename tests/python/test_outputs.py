"""Every command writes all of its files or none, and the same bytes on any number of threads."""

import fcntl
import json
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from commands import COMMANDS, write_inputs

SIM = ["sim", "gemm:8x8x8", "--chip", "tpu-v3"]
STOPS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
DURATIONS = ("run_seconds", "assemble_seconds", "compile_seconds", "trial_seconds")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs(tmp_path)


def files_of_out():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


def without_durations(report):
    """Of this machine, which no two runs share."""
    for epoch in report.get("epochs", []):
        del epoch["seconds"]
    return {k: v for k, v in report.items() if k not in DURATIONS}


def fill_disk_at(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def stop_while_writing(tilewright, command, pipe, stop):
    """The pipe holds the command up, from some time after it has begun to catch signals."""
    pipe.unlink()
    os.mkfifo(pipe)
    start = {"stderr": subprocess.PIPE, "preexec_fn": lambda: signal.signal(stop, signal.SIG_DFL)}
    with subprocess.Popen([tilewright.path, *command], **start) as child:
        status, caught = Path(f"/proc/{child.pid}/status"), 0
        while child.poll() is None and not caught >> (signal.SIGPIPE - 1) & 1:
            time.sleep(0.002)
            caught = int(status.read_text().split("SigCgt:")[1].split()[0], 16)
        child.send_signal(stop)
        reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
        fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 1 << 20)
        try:
            message = child.communicate(timeout=30)[1]
        finally:
            child.kill()
    os.close(reader)
    pipe.unlink()
    assert child.returncode == -stop and b"interrupted" in message.lower()


@pytest.mark.parametrize("name", COMMANDS)
def test_same_bytes_and_all_or_nothing(tilewright, name):
    command, seen = COMMANDS[name], []
    for threads in (1, 2, 5):
        shutil.rmtree("out", ignore_errors=True)
        report = without_durations(tilewright.json(*command, "--threads", threads))
        seen.append((report, files_of_out()))
    assert seen[0] == seen[1] == seen[2]
    by_size = sorted(seen[0][1], key=lambda path: len(seen[0][1][path]))

    if command[0] != "compile":  # which would refuse to replace them
        for path in by_size:
            path.write_text("old")
    before = {path: (path.read_bytes(), path.stat().st_ino) for path in by_size[1:]}
    full = tilewright.attempt(*command, preexec_fn=fill_disk_at(len(seen[0][1][by_size[-1]]) - 1))
    assert (full.returncode, full.stdout) == (1, "") and "File too large" in full.stderr
    stop_while_writing(tilewright, command, by_size[0], STOPS[list(COMMANDS).index(name) % 3])
    left = {path: (data, path.stat().st_ino) for path, data in files_of_out().items()}
    assert {path: facts for path, facts in left.items() if path.suffix != ".journal"} == before
    assert not list(Path().glob(".*"))


def test_a_failure_removes_the_folders_that_it_made(tilewright):
    full = tilewright.attempt(*SIM, "--csv", "new/deep/a.csv", preexec_fn=fill_disk_at(10))
    assert "new/deep/a.csv: cannot write" in full.stderr and not Path("new").exists()


@pytest.mark.parametrize("command", [SIM, [*SIM, "--json"], ["--help"], ["chips", "vtpu"]])
def test_a_full_standard_output_is_an_error(tilewright, command):
    with open("/dev/full", "w") as full:
        done = subprocess.run([tilewright.path, *command], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"standard output: No space left" in done.stderr


def test_a_reader_that_leaves_takes_the_other_files_with_it(tilewright):
    reader, writer = os.pipe()
    os.close(reader)
    command = [tilewright.path, *SIM, "--csv", "out/a.csv", "--report", "/dev/stdout"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode == -signal.SIGPIPE and not Path("out").exists()


def test_standard_output_is_never_replaced(tilewright):
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        subprocess.run([tilewright.path, *SIM, "--csv", "/dev/stdout"], stdout=log, check=True)
    text = Path("log").read_text()
    assert text.startswith("earlier\nname,kind,") and "gemm:8x8x8 on tpu-v3" in text


def test_links_and_permissions_stay(tilewright):
    Path("private.csv").touch(0o600)
    Path("a.csv").symlink_to("private.csv")
    Path("a.json").symlink_to("not yet.json")
    tilewright(*SIM, "--csv", "a.csv", "--trace", "a.json")
    assert Path("a.csv").is_symlink() and Path("a.json").is_symlink()
    assert Path("private.csv").read_text().startswith("name,kind,cycles")
    assert Path("private.csv").stat().st_mode & 0o777 == 0o600
    assert json.loads(Path("not yet.json").read_text())["traceEvents"]

"""Each form, installed outside the checkout, simulates ResNet-50 as the built program does."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TILEWRIGHT", ROOT / "build/tilewright")).resolve().parent
MAIN_JOB = ["sim", "resnet50", "--chip", "tpu-v3-core", "--json"]


@pytest.fixture(autouse=True)
def outside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("TILEWRIGHT_LIBRARY", "PYTHONPATH", "LD_LIBRARY_PATH"):
        monkeypatch.delenv(name, raising=False)


def output(*command, **environment):
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wanted():
    return json.loads(output(BUILD / "tilewright", *MAIN_JOB))


@pytest.fixture(scope="module")
def version():
    return output(BUILD / "tilewright", "--version").split()[1]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Staged, as a packager does it, so no file can rely on knowing where it is."""
    stage = tmp_path_factory.mktemp("stage")
    output("make", "-C", ROOT, "install", f"BUILD={BUILD}", "PREFIX=/opt/tw", DESTDIR=str(stage))
    return stage / "opt/tw"


def library_folder(prefix):
    return next(prefix.rglob("libtilewright.so")).parent


def assert_example_works(program, **environment):
    printed = output(program, "resnet50", "tpu-v3-core", **environment)
    slowest = json.loads(
        output(BUILD / "tilewright", *MAIN_JOB, "--set", "dram.bandwidth=100 GB/s")
    )
    assert f"100 GB/s: {slowest['seconds'] * 1e6:.1f} us" in printed


def test_the_installed_command_and_its_manual(prefix, wanted):
    assert json.loads(output(prefix / "bin/tilewright", *MAIN_JOB)) == wanted
    man = ["man", "--warnings", "-M", prefix / "share/man", "tilewright"]
    page = subprocess.run(man, capture_output=True, text=True, check=True)
    assert "--chip CHIP" in page.stdout and page.stderr == ""
    assert (prefix / "share/bash-completion/completions/tilewright.bash").exists()


@pytest.mark.parametrize(("name", "table"), [("libtilewright.so", "-D"), ("libtilewright.a", "-g")])
def test_a_library_exports_what_the_headers_declare(prefix, name, table):
    headers = "".join(path.read_text() for path in prefix.glob("include/tilewright/*.h"))
    declared = set(re.findall(r"^TW_API [^(]*?(\w+)\(", headers, re.MULTILINE))
    listing = output("nm", table, "--defined-only", library_folder(prefix) / name)
    assert set(re.findall(r"^\w+ \w (\S+)$", listing, re.MULTILINE)) == declared
    assert "tw_perform" in declared and all(symbol.startswith("tw_") for symbol in declared)


@pytest.mark.parametrize("compiler", [["cc", "-std=c11", "-xc"], ["c++", "-xc++"]])
def test_each_header_stands_alone(prefix, compiler):
    headers = prefix.glob("include/tilewright/*.h")
    output(*compiler, "-fsyntax-only", "-Wall", "-Werror", f"-I{prefix}/include", *headers)


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config(prefix, static):
    folder = library_folder(prefix)
    query = ["pkg-config", "--cflags", "--libs", *["--static"] * static, "tilewright"]
    flags = output(*query, PKG_CONFIG_PATH=str(folder / "pkgconfig"))
    if static:
        flags = flags.replace("-ltilewright", "-l:libtilewright.a")
    output("cc", ROOT / "examples/simulate.c", *flags.split())
    assert_example_works("./a.out", LD_LIBRARY_PATH="" if static else str(folder))


@pytest.mark.parametrize("target", ["tilewright", "static"])
def test_cmake(prefix, version, target):
    shutil.copy(ROOT / "examples/simulate.c", ".")
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user C)\n"
        f"find_package(tilewright {version} REQUIRED)\nadd_executable(user simulate.c)\n"
        f"target_link_libraries(user tilewright::{target})\n"
    )
    output("cmake", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", ".")
    output("ninja")
    assert_example_works("./user")
    assert ("libtilewright" in output("ldd", "./user")) == (target != "static")


def test_the_debian_package(version, wanted):
    """Unpacked and not installed, to leave this system as it is; apt only rehearses."""
    (package,) = BUILD.glob(f"tilewright_{version}_*.deb")
    output("apt-get", "install", "--simulate", "--reinstall", package)
    depends = output("dpkg-deb", "--field", package, "Depends")
    assert "libyaml" in depends and "mpi" not in depends
    output("dpkg-deb", "--extract", package, "root")
    assert json.loads(output("root/usr/bin/tilewright", *MAIN_JOB)) == wanted
    folder = str(library_folder(Path("root")))
    output("cc", ROOT / "examples/simulate.c", "-Iroot/usr/include", "-L", folder, "-ltilewright")
    assert_example_works("./a.out", LD_LIBRARY_PATH=folder)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Shared, so that NumPy and pandas are installed once."""
    folder = tmp_path_factory.mktemp("venv")
    output(sys.executable, "-m", "venv", folder)
    return folder / "bin"


def git_url():
    """Of a repository with the files as they are now, committed or not."""
    output("git", "init", "--quiet", "--bare", "source.git")
    git = ["git", "--git-dir=source.git", f"--work-tree={ROOT}", "-c", "user.name=test"]
    output(*git, "add", "--all")
    output(*git, "-c", "user.email=", "commit", "--quiet", "--no-gpg-sign", "--message=Test")
    return f"git+{Path('source.git').resolve().as_uri()}"


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_pip(environment, version, wanted, form):
    source = git_url() if form == "git" else next(BUILD.glob(f"tilewright-{version}-*.whl"))
    output(environment / "pip", "uninstall", "--yes", "tilewright")
    assert not (environment / "tilewright").exists()
    output(environment / "pip", "install", "--no-compile", source)
    assert json.loads(output(environment / "tilewright", *MAIN_JOB)) == wanted
    script = (
        "import importlib.resources, tilewright\n"
        "assert (importlib.resources.files(tilewright) / 'py.typed').is_file()\n"
        "report = tilewright.simulate('resnet50', chip='tpu-v3-core')\n"
        "print(tilewright.__version__, report.layers['cycles'].sum())"
    )
    assert output(environment / "python", "-c", script).split() == [version, str(wanted["cycles"])]

"""--csv, --trace and --report, the last as headless Chromium draws it."""

import csv
import json
import re
import shutil
import subprocess
from collections import Counter
from html.parser import HTMLParser
from itertools import pairwise

import pytest
from networks import perceptron

TPU = ("--chip", "tpu-v3-core")
HOSTILE = '=1+1</script><img src=x onerror="alert(1)"><!--,\\'


class Page(HTMLParser):
    """The elements and texts of a page after its script has run."""

    def __init__(self, path, then=""):
        super().__init__()
        if not shutil.which("chromium"):
            pytest.skip("Chromium is not installed")
        path.write_text(f"{path.read_text()}<script>{then}</script>")
        flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
        flags.append("--host-resolver-rules=MAP * ~NOTFOUND")  # the page must work offline
        command = ["chromium", *flags, f"--user-data-dir={path.parent / 'profile'}", path.as_uri()]
        self.source = subprocess.check_output(
            command, text=True, stderr=subprocess.DEVNULL, timeout=120
        )
        self.tags, self.texts, self.inside = Counter(), {}, None
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.inside = tag

    def handle_data(self, text):
        self.texts.setdefault(self.inside, []).append(text)


@pytest.fixture
def model(tmp_path):
    return perceptron(tmp_path / "model.onnx", first_name=HOSTILE)[0]


def test_csv_is_the_layer_table(tilewright, tmp_path, model):
    layers = tilewright.json("sim", model, *TPU, "--csv", tmp_path / "layers.csv")["layers"]
    with (tmp_path / "layers.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [int(row["cycles"]) for row in rows] == [layer["cycles"] for layer in layers]
    assert (layers[0]["name"], rows[0]["name"]) == (HOSTILE, f"'{HOSTILE}")


def slices_by_thread(path):
    events = json.loads(path.read_text())["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    return {n: [e for e in events if e["ph"] == "X" and e["tid"] == t] for t, n in names.items()}


def test_the_trace_covers_the_run_and_no_slices_overlap(tilewright, tmp_path, model):
    report = tilewright.json("sim", model, *TPU, "--trace", tmp_path / "trace.json")
    threads = slices_by_thread(tmp_path / "trace.json")
    assert threads["layers"][0]["name"] == HOSTILE
    total = report["seconds"] * 1e6
    covered = sum(event["dur"] + 1e-3 for event in threads["layers"])
    assert covered == pytest.approx(total, abs=1e-3)
    assert any("matrix" in name and slices for name, slices in threads.items())
    for slices in threads.values():
        ends = [0] + [event["ts"] + event["dur"] for event in slices]
        assert all(event["ts"] >= end for event, end in zip(slices, ends, strict=False))
        assert ends[-1] <= total + 1e-3


def test_a_long_trace_stays_small(tilewright, tmp_path):
    small = ("--set", "scratchpad.size=64 KiB", "--exact")
    tilewright("sim", "gemm:2000x2000x2000", *TPU, *small, "--trace", tmp_path / "trace.json")
    threads = slices_by_thread(tmp_path / "trace.json").values()
    assert 100 < sum(map(len, threads)) < 51000
    assert all(a["ts"] + a["dur"] <= b["ts"] for row in threads for a, b in pairwise(row))


def test_the_page_of_a_simulation(tilewright, tmp_path, model):
    path = tmp_path / "page.html"
    layers = tilewright.json("sim", model, *TPU, "--report", path)["layers"]
    assert not re.search(r"(src|href)=[\"']|url\(|@import", path.read_text())
    # A mesh and a raster come from other targets, so the test draws two by hand.
    page = Page(
        path,
        """document.querySelector("th").click(); document.querySelector("th").click();
        document.querySelector("tbody tr").click();
        const link = {x: 0, y: 0, to_x: 1, to_y: 0, utilisation_percent: 40};
        document.body.append(linkLoad({report: {links: [link]}}),
                             raster({report: {raster: [{step: 3, neuron: 5}]}}));""",
    )
    cards = "Summary,Roofline,The chip,Timeline,Scratchpad in use,Layers,Traffic,Energy"
    assert page.texts["h2"] == [*cards.split(","), "Link load", "Spikes"]
    assert page.texts["pre"][0].startswith(page.texts["td"][0]) and "the roofline" in page.source
    assert page.tags["img"] == 0 and page.tags["path"] == 1
    assert "(0, 0) to (1, 0)\n40.0%" in page.texts["title"]
    names = [layer["name"] for layer in layers if layer["cycles"]]
    assert HOSTILE in names
    assert [text for text in page.texts["td"] if text in names] == sorted(names, reverse=True)


def test_the_page_of_a_sweep(tilewright, tmp_path):
    grid = ("--vary", "cores=0..3", "--vary", "matrix.rows=16,64")
    tilewright("sweep", "gemm:99x99x99", *TPU, *grid, "--report", tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    cards = "Points shown,Energy against time,Area against time,Summary,Points,Best in time"
    assert page.texts["h2"] == cards.split(",") and page.texts["button"][0] == "Pareto"
    assert (page.tags["circle"], page.tags["tr"]) == (2 * 6, 1 + 8 + 2)
    chosen = """const { elements, onchange } = document.forms[0];
        elements.colour.value = "cores"; elements["matrix.rows"].value = "64"; onchange();"""
    page = Page(tmp_path / "page.html", chosen)
    assert (page.tags["circle"], page.tags["tr"]) == (2 * 3, 1 + 4 + 2)
    assert len(set(re.findall(r'<circle[^>]* fill="(hsl[^"]*)"', page.source))) == 3

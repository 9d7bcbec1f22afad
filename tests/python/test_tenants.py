"""Several tenants on one chip."""

import numpy as np
import pytest
from tog_graphs import OUTER, VECTOR, compute, load, loop, model, once, save, store, tile

SERVICE = 1003e-9  # seconds, of the kernel in `busy`


@pytest.fixture
def serve(tilewright, tmp_path):
    def run(text, *flags, chip=tmp_path / "config.json"):
        (tmp_path / "requests.csv").write_text(text)
        return tilewright.json("tenants", tmp_path / "requests.csv", "--chip", chip, *flags)

    return run


@pytest.fixture
def busy(tmp_path):
    save(tmp_path, model(once(compute(VECTOR, 1000))))


def column(report, key):
    return np.array([row[f"{key}_seconds"] for row in report["requests"]])


def test_poisson_arrivals_queue_as_lindley_says(serve, busy):
    text = "model,rate,count\nkernel.onnx,700000,2000\n"
    got = serve(text, "--seed", 3)
    gaps, waits = np.diff(column(got, "arrival")), [0]
    for gap in gaps:
        waits.append(max(0, waits[-1] + SERVICE - gap))
    np.testing.assert_allclose(column(got, "response"), waits, atol=1e-11)
    np.testing.assert_allclose(column(got, "turnaround"), np.add(waits, SERVICE), atol=1e-11)
    assert gaps.mean() == pytest.approx(1 / 700000, rel=0.1)
    assert gaps.std() == pytest.approx(gaps.mean(), rel=0.1)
    for percent in 50, 90, 95, 99:
        want = np.percentile(waits, percent, method="inverted_cdf")
        assert got["response_seconds"][f"p{percent}"] == pytest.approx(want, abs=1e-11)
    assert serve(text, "--seed", 3) == got != serve(text, "--seed", 4)


@pytest.mark.parametrize(
    "policy, starts, finishes", [("fifo", [0, 2], [2, 4]), ("round-robin", [0, 1], [3, 4])]
)
def test_policies(serve, busy, tmp_path, policy, starts, finishes):
    (tmp_path / "two.trace").write_text("LAUNCH_KERNEL,0,0,0,kernel.onnx,,0\n" * 2)
    got = serve("model,count\ntwo.trace,2\n", "--policy", policy, "--max-batch", 2)
    assert column(got, "response") / SERVICE == pytest.approx(starts)
    assert column(got, "turnaround") / SERVICE == pytest.approx(finishes)


def test_partitions_share_the_dram(serve, tmp_path):
    save(tmp_path, model(once(load("A", tile([1 << 22], [1]), {}))), num_cores=2)
    rows = (
        "model,attributes,partition\n",
        "kernel.onnx,attribute/0,0\n",
        "kernel.onnx,attribute/0,1",
    )
    alone = serve("".join(rows[:2]), "--partitions", "1,1")
    both = serve("".join(rows), "--partitions", "1,1")
    assert column(both, "turnaround") == pytest.approx([2 * alone["seconds"]] * 2, rel=0.01)


def test_cores_outside_the_partitions_stay_idle(serve, tmp_path):
    save(tmp_path, model(loop("i", 4, OUTER, compute(VECTOR, 1000))), num_cores=3)
    units = serve("model\nkernel.onnx\n", "--partitions", "1")["units"]
    assert [row["active_cycles"] for row in units if row["unit"] == "vector"] == [4000, 0, 0]


def test_a_batch_of_a_model_takes_the_time_of_sim(tilewright, serve):
    got = serve("model,count,batch_dim\nresnet18,3,batch\n", "--max-batch", 2, chip="tpu-v3-core")
    two, one = (
        tilewright.json("sim", "resnet18", "--chip", "tpu-v3-core", "--dim", f"batch={size}")
        for size in (2, 1)
    )
    assert [row["batch"] for row in got["requests"]] == [2, 2, 1]
    want = [two["seconds"]] * 2 + [two["seconds"] + one["seconds"]]
    assert column(got, "turnaround") == pytest.approx(want, rel=0.05)
    assert got["macs"] == two["macs"] + one["macs"]


def test_a_file_as_a_spreadsheet_saves_it(serve, busy):
    clean = serve("model,arrival_ms\nkernel.onnx,0.002\nkernel.onnx,0\n")
    assert column(clean, "arrival") == pytest.approx([0, 2e-6])
    saved = "Monday\r\n\r\nArrival (ms);MODEL;Notes\r\n0.002;kernel.onnx;late\r\n0;kernel.onnx"
    assert serve(saved) == clean


@pytest.mark.parametrize(
    "text, message",
    [
        ("model,arival_ms\nkernel.onnx,1\n", ":1: the column 'arival_ms'"),
        ("model,partition\nkernel.onnx,1\n", ":2: the partition"),
        ("model,rate\nkernel.onnx,5\n", ":2: the count"),
        ("model,arrival_ms\nkernel.onnx,-1\n", ":2: arrival_ms"),
        ("model,arrival_ms\nkernel.onnx,1,5\n", ":2: the row has more fields"),
        ("model\nkernel.onnx\nnowhere.onnx\n", ":3: "),
        ("model,batch_dim,dims\nresnet18,batch,batch=8\n", ":2: 'batch' is the batch_dim"),
        ("model\n", "no requests"),
    ],
)
def test_a_bad_file_names_the_line(tilewright, tmp_path, busy, text, message):
    (tmp_path / "r.csv").write_text(text)
    assert message in tilewright.refuses("tenants", tmp_path / "r.csv", "--chip", "tpu-v3-core")


def test_tenants_must_fit_the_dram_together(tilewright, tmp_path):
    def attempt(rows, size):
        (tmp_path / "requests.csv").write_text("model,name,partition,arrival_ms\n" + rows)
        chip = ("--chip", "tpu-v3", "--partitions", "1,1", "--set", f"dram.size={size} B")
        return tilewright.attempt("tenants", tmp_path / "requests.csv", *chip)

    # One layer of f32: x and y are 64 x 128, and the weights 128 x 128.
    (tmp_path / "layer.csv").write_text("Layer,M,N,K,\nfc,64,128,128,\n")
    weights, working = 128 * 128 * 4, 2 * 64 * 128 * 4
    for rows, needed in [
        ("layer.csv,a,0,0\nlayer.csv,b,1,0\n", 2 * weights + 2 * working),
        ("layer.csv,a,0,0\nlayer.csv,b,1,5\n", 2 * weights + working),
        ("layer.csv,a,0,0\nlayer.csv,a,1,0\n", weights + 2 * working),
    ]:
        assert attempt(rows, needed).returncode == 0
        refused = attempt(rows, needed - 1)
        assert refused.returncode == 1 and "do not fit together" in refused.stderr


def test_a_graph_takes_the_dram_that_it_spans(serve, tmp_path):
    rows = tile([16, 64], [64, 1])
    body = load("A", rows, {"i": 64}), load("A", rows, {"i": 64}), store("C", rows, {})
    save(tmp_path, model(loop("i", 160, OUTER, *body, stride=16)))
    got = serve("model,name,attributes\nkernel.onnx,a,attribute/0\nkernel.onnx,b,attribute/0\n")
    assert (got["weight_bytes"], got["working_bytes"]) == (2 * 160 * 64 * 4, 16 * 64 * 4)


def test_requests_that_take_turns_keep_only_their_share_on_chip(serve):
    def traffic(shared, *flags):
        chip = ("--set", f"shared.size={shared} KiB", "--partitions", 1, "--max-batch", 2)
        got = serve("model,count\nresnet18,2\n", *chip, *flags, chip="tpu-v4")
        return got["dram_read_bytes"], got["dram_write_bytes"]

    alone = traffic(4096, "--fusion", "vendor")
    assert traffic(8192, "--policy", "round-robin")[1] == pytest.approx(alone[1], rel=0.05)
    assert traffic(8192)[1] < alone[1] / 2

import signal
import subprocess
import time
import zlib

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

ROWS, WIDTH, CLASSES = 23, 6, 4


def save_model(path, nodes, weights, batch="batch"):
    graph = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [batch, WIDTH])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [batch, CLASSES])],
        [numpy_helper.from_array(value, name) for name, value in weights.items()],
    )
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def weights_of(path):
    return {w.name: numpy_helper.to_array(w) for w in onnx.load(path).graph.initializer}


class Job:
    """A two-layer perceptron and its examples, on disk."""

    def __init__(self, folder):
        random = np.random.default_rng(1)
        self.folder, self.out = folder, folder / "trained.onnx"
        self.checkpoint = folder / "trained.onnx.checkpoint"
        shapes = {"w1": (WIDTH, 5), "b1": (5,), "w2": (5, CLASSES)}
        self.weights = {n: random.normal(0, 0.5, s).astype("f4") for n, s in shapes.items()}
        self.x = random.normal(size=(ROWS, WIDTH)).astype("f4")
        self.labels = random.integers(0, CLASSES, ROWS)
        self.write_model()

    def write_model(self, last="Identity", batch="batch"):
        nodes = [
            helper.make_node("Gemm", ["x", "w1", "b1"], ["sum"]),
            helper.make_node("Tanh", ["sum"], ["hidden"]),
            helper.make_node("MatMul", ["hidden", "w2"], ["logits"]),
            helper.make_node(last, ["logits"], ["y"]),
        ]
        save_model(self.folder / "model.onnx", nodes, self.weights, batch)

    def command(self, *flags):
        x, y = self.folder / "x.npy", self.folder / "y.npy"
        np.save(x, self.x)
        np.save(y, self.labels)
        model = self.folder / "model.onnx"
        return ["train", model, "--input", x, "--labels", y, "--out", self.out, *flags]

    def descend(self, epochs, batch, rate, squared=False):
        """Plain gradient descent in NumPy. Returns the weights and the last mean loss."""
        w = {name: value.astype("f8") for name, value in self.weights.items()}
        wanted = self.labels if self.labels.ndim == 2 else np.eye(CLASSES)[self.labels]
        for _ in range(epochs):
            total = 0
            for first in range(0, ROWS, batch):
                x, target = self.x[first : first + batch], wanted[first : first + batch]
                hidden = np.tanh(x @ w["w1"] + w["b1"])
                y = hidden @ w["w2"]
                if squared:
                    total += ((y - target) ** 2).mean(axis=1).sum()
                    dy = 2 * (y - target) / y.size
                else:
                    p = np.exp(y) / np.exp(y).sum(axis=1, keepdims=True)
                    total -= (target * np.log(p)).sum()
                    dy = (p - target) / len(x)
                dsum = dy @ w["w2"].T * (1 - hidden**2)
                steps = {"w1": x.T @ dsum, "b1": dsum.sum(axis=0), "w2": hidden.T @ dy}
                w = {name: w[name] - rate * steps[name] for name in w}
        return w, total / ROWS

    def assert_descends(self, tilewright, *flags, squared=False):
        plain = "--optimiser sgd --momentum 0 --rate 0.3 --no-shuffle --epochs 3 --batch 10"
        report = tilewright.json(*self.command(*plain.split(), *flags))
        wanted, loss = self.descend(3, 10, 0.3, squared)
        for name, value in weights_of(self.out).items():
            np.testing.assert_allclose(value, wanted[name], atol=2e-5)
        assert report["loss"] == pytest.approx(loss, rel=1e-4) and report["steps"] == 9


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


@pytest.mark.parametrize("last, batch", [("Identity", "n"), ("Softmax", "n"), ("Identity", 1)])
def test_ragged_batches_match_numpy(tilewright, job, last, batch):
    job.write_model(last, batch)
    job.assert_descends(tilewright)


def test_a_fixed_batch_that_divides_nothing(tilewright, job):
    job.write_model(batch=4)
    job.x, job.labels = job.x.astype("f8"), job.labels.astype("u1")
    job.assert_descends(tilewright)


def test_real_labels_take_either_loss(tilewright, job):
    job.labels = np.random.default_rng(2).dirichlet(np.ones(CLASSES), ROWS)
    job.assert_descends(tilewright, squared=True)
    job.assert_descends(tilewright, "--loss", "cross-entropy")


def test_onnx_runtime_agrees_with_the_reported_accuracy(tilewright, job):
    job.labels = job.x[:, :CLASSES].argmax(axis=1)
    test = ["--test-input", job.folder / "x.npy", "--test-labels", job.folder / "y.npy"]
    report = tilewright.json(*job.command("--epochs", 30, "--rate", 0.05, "--batch", 8, *test))
    (logits,) = onnxruntime.InferenceSession(job.out).run(None, {"x": job.x})
    accuracy = 100 * np.mean(logits.argmax(axis=1) == job.labels)
    assert report["test_accuracy"] == pytest.approx(accuracy, abs=1e-3) and accuracy > 80
    assert len(report["epochs"]) == 30


@pytest.mark.parametrize("label", [0, 1])
def test_dropout_keeps_the_mean_in_training_and_all_in_testing(tilewright, job, label):
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["ones"]),
        helper.make_node("Dropout", ["ones", "ratio"], ["y"]),
    ]
    weights = {"w": np.eye(WIDTH, CLASSES, dtype="f4"), "ratio": np.array(0.2, "f4")}
    save_model(job.folder / "model.onnx", nodes, weights)
    job.x, job.labels = np.ones((5000, WIDTH), "f4"), np.full((5000, CLASSES), label, "f4")
    test = ["--test-input", job.folder / "x.npy", "--test-labels", job.folder / "y.npy"]
    report = tilewright.json(*job.command("--rate", 1e-12, *test))
    assert report["loss"] == pytest.approx(0.2 * label**2 + 0.8 * (1.25 - label) ** 2, abs=0.015)
    assert report["test_loss"] == pytest.approx(1 - label, abs=1e-5)


def write_batch_norm(job, batch="batch"):
    """As PyTorch exports a new layer: the statistics are copies of the bias and the scale."""
    nodes = [
        helper.make_node("Identity", ["bias"], ["mean"]),
        helper.make_node("Identity", ["scale"], ["variance"]),
        helper.make_node("MatMul", ["x", "w"], ["sum"]),
        helper.make_node("BatchNormalization", ["sum", "scale", "bias", "mean", "variance"], ["y"]),
    ]
    weights = {"scale": np.ones(CLASSES, "f4"), "bias": np.zeros(CLASSES, "f4")}
    weights["w"] = job.weights["w1"][:, :CLASSES]
    save_model(job.folder / "model.onnx", nodes, weights, batch)
    return job.x @ weights["w"]


@pytest.mark.parametrize("fixed", ["batch", 1, 4])
def test_batch_norm_uses_and_learns_the_statistics_of_each_batch(tilewright, job, fixed):
    sums = write_batch_norm(job, fixed)
    job.labels = np.zeros((ROWS, CLASSES), "f4")
    test = ["--test-input", job.folder / "x.npy", "--test-labels", job.folder / "y.npy"]
    flags = ["--rate", 1e-12, "--batch", 10, "--no-shuffle", *test]
    tilewright(*job.command(*flags))
    report = tilewright.json(*job.command(*flags, "--resume", "--epochs", 2))
    mean, variance = 0, 1
    for batch in np.split(sums, [10, 20]) * 2:
        mean = 0.9 * mean + 0.1 * batch.mean(axis=0)
        variance = 0.9 * variance + 0.1 * batch.var(axis=0, ddof=1)
    stored = weights_of(job.out)
    np.testing.assert_allclose([stored["mean"], stored["variance"]], [mean, variance], atol=1e-5)
    assert report["loss"] == pytest.approx(1, abs=1e-3)
    if fixed == "batch":
        (y,) = onnxruntime.InferenceSession(job.out).run(None, {"x": job.x})
    else:
        y = (sums - mean) / np.sqrt(variance + 1e-5)
    assert report["test_loss"] == pytest.approx(np.mean(y**2), rel=1e-5)


def test_batch_norm_may_keep_its_statistics(tilewright, job):
    write_batch_norm(job)
    tilewright(*job.command("--freeze", "mean"))
    stored = weights_of(job.out)
    assert (stored["mean"] == 0).all() and (stored["variance"] == 1).all()
    assert (stored["bias"] != 0).all() and (stored["scale"] != 1).all()


@pytest.mark.parametrize("fixed", [1, 2, 3])
def test_a_fixed_batch_trains_as_a_symbolic_one(tilewright, job, fixed):
    """The layer reads its scale and bias as statistics, as PyTorch's default exporter has it."""

    def trained(batch):
        node, rows = helper.make_node, -1 if batch == "batch" else batch
        nodes = [
            node("Reshape", ["x", "image"], ["pixels"]),
            node("Conv", ["pixels", "filter"], ["features"], pads=[1, 1]),
            node("BatchNormalization", ["features", "scale", "bias", "bias", "scale"], ["normal"]),
            node("MaxPool", ["normal"], ["pooled"], kernel_shape=[2]),
            node("Transpose", ["pooled"], ["turned"], perm=[2, 0, 1]),
            node("Softmax", ["turned"], ["shares"], axis=0),
            node("Transpose", ["shares"], ["back"], perm=[1, 2, 0]),
            node("Concat", ["back", "pooled"], ["both"], axis=2),
            node("Reshape", ["both", "flat"], ["row"]),
            node("Gemm", ["row", "w", "b"], ["y"]),
        ]
        random = np.random.default_rng(3)
        shapes = {"filter": (3, 2, 3), "w": (12, CLASSES), "b": CLASSES}
        weights = {name: random.normal(size=shape).astype("f4") for name, shape in shapes.items()}
        weights |= {"scale": np.ones(3, "f4"), "bias": np.zeros(3, "f4")}
        weights |= {"image": np.array([rows, 2, 3]), "flat": np.array([rows, 12])}
        save_model(job.folder / "model.onnx", nodes, weights, batch)
        done = tilewright.attempt(*job.command("--batch", 10, "--optimiser", "sgd", "--rate", 0.1))
        assert done.returncode == 0 and "warning" not in done.stderr
        onnx.checker.check_model(job.out)
        return {name: value for name, value in weights_of(job.out).items() if value.dtype == "f4"}

    wanted = trained("batch")
    assert (wanted["normal.running_mean"] != 0).all() and (wanted["scale"] != 1).all()
    for name, value in trained(fixed).items():
        np.testing.assert_allclose(value, wanted[name], atol=1e-5)


@pytest.mark.parametrize(
    "is_marked, flags, learnt",
    [
        (True, [], {"w", "gain"}),
        (True, ["--unfreeze", "shift"], {"w", "gain", "shift"}),
        (False, [], {"w", "shift"}),
        (False, ["--unfreeze", "gain", "--freeze", "half"], {"w", "gain", "shift"}),
    ],
)
def test_scalars_and_buffers_train_as_the_exporter_says(tilewright, job, is_marked, flags, learnt):
    nodes = [
        helper.make_node("Gemm", ["x", "w", "shift"], ["sum"]),
        helper.make_node("Mul", ["sum", "gain"], ["scaled"]),
        helper.make_node("Mul", ["scaled", "half"], ["y"]),
    ]
    weights = {"w": job.weights["w1"][:, :CLASSES], "shift": np.ones(CLASSES, "f4")}
    weights |= {"gain": np.array(2, "f4"), "half": np.array(0.5, "f4")}
    save_model(job.folder / "model.onnx", nodes, weights)
    model = onnx.load(job.folder / "model.onnx")
    for name, kind in {"gain": "PARAMETER", "shift": "BUFFER"}.items() if is_marked else []:
        key = "pkg.torch.export.graph_signature.InputSpec.kind"
        model.graph.value_info.add(name=name).metadata_props.add(key=key, value=kind)
    onnx.save(model, job.folder / "model.onnx")
    job.labels = np.zeros((ROWS, CLASSES), "f4")
    done = tilewright.attempt(*job.command("--optimiser", "sgd", "--batch", ROWS, *flags))
    assert ("--unfreeze" in done.stderr) == (not is_marked and not flags)
    stored = weights_of(job.out)
    assert {name for name in weights if (stored[name] != weights[name]).any()} == learnt
    gradient = np.mean((job.x @ weights["w"] + 1) ** 2)
    assert stored["gain"] == pytest.approx(2 - 0.01 * gradient * ("gain" in learnt))


def test_a_timed_step_normalises_by_the_batch(tilewright, job):
    def timed():
        return tilewright.json("sim", job.folder / "model.onnx", "--train", "--chip", "edge-npu")

    write_batch_norm(job, 64)
    exported = timed()
    model = onnx.load(job.folder / "model.onnx")
    model.graph.node[-1].attribute.append(helper.make_attribute("training_mode", 1))
    onnx.save(model, job.folder / "model.onnx")
    assert exported["layers"] == timed()["layers"]


def test_a_vector_that_layers_share_is_warned_of(tilewright, job):
    nodes = [
        helper.make_node("Gemm", ["x", "w", "b"], ["sum"]),
        helper.make_node("Add", ["sum", "b"], ["y"]),
    ]
    weights = {"w": job.weights["w1"][:, :CLASSES], "b": np.zeros(CLASSES, "f4")}
    save_model(job.folder / "model.onnx", nodes, weights)
    assert "'b' is used in 2 places" in tilewright.attempt(*job.command()).stderr


def test_every_option_has_an_effect_or_is_refused(tilewright, job):
    def trained(flags):
        tilewright(*job.command("--batch", 8, *flags.split()))
        return job.out.read_bytes()

    changes = ["--threads 1", "--rate 0.01", "--schedule cosine", "--momentum 0.5", "--seed 1"]
    changes += ["--smoothing 0.5", "--epsilon 0.1", "--weight-decay 0.1", "--l1 0.1"]
    changes += ["--clip-norm 0.01", "--clip-value 0.01", "--no-shuffle", "--freeze w*"]
    changes += [f"--optimiser {name}" for name in ("sgd", "adamw", "rmsprop", "adagrad")]
    assert len({trained(flags) for flags in changes}) == len(changes)
    assert trained("--threads 1") == trained("--threads 3")
    trained("--freeze w*")
    moved = {n for n, w in weights_of(job.out).items() if not np.array_equal(w, job.weights[n])}
    assert moved == {"b1"}
    refusal = tilewright.refuses(*job.command("--optimiser", "sgd", "--epsilon", 1), status=2)
    assert "--epsilon has no meaning for sgd" in refusal
    assert "matches no weight" in tilewright.refuses(*job.command("--freeze", "nothing"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_to_the_same_result(tilewright, job, stop):
    flags = ["--batch", 4, "--checkpoint-every", 4, "--threads", 1]
    endless = map(str, job.command(*flags, "--epochs", 1000000))
    with subprocess.Popen([tilewright.path, *endless], stderr=subprocess.PIPE) as process:
        while not job.checkpoint.exists() and process.poll() is None:
            time.sleep(0.002)
        process.send_signal(stop)
        assert process.wait() != 0 and not job.out.exists()
    steps = int.from_bytes(job.checkpoint.read_bytes()[24:32], "little")
    flags += ["--epochs", steps // 6 + 2]
    assert "give --resume" in tilewright.refuses(*job.command(*flags))
    resumed = tilewright.json(*job.command(*flags, "--resume"))
    weights = job.out.read_bytes()
    straight = tilewright.json(*job.command(*flags))
    assert weights == job.out.read_bytes()
    assert resumed["loss"] == straight["loss"]


@pytest.mark.parametrize("changed", ["labels", "input x", "model", "external", "output"])
def test_a_run_resumes_only_on_the_same_files(tilewright, job, changed):
    def save_apart():
        model = onnx.load(job.folder / "model.onnx")
        options = {"location": "weights.bin", "size_threshold": 0}
        onnx.save(model, job.folder / "model.onnx", save_as_external_data=True, **options)

    if changed == "external":
        save_apart()
    tilewright(*job.command())
    tilewright(*job.command("--resume", "--epochs", 2))  # which saves the same examples again
    before, flags = job.checkpoint.read_bytes(), []
    if changed == "labels":
        job.labels = job.labels[::-1]
    elif changed == "input x":
        job.x[-1, -1] += 1
    elif changed == "model":
        job.write_model("Tanh")
    elif changed == "output":
        flags = ["--output", "logits"]
    else:
        weights, changed = job.folder / "weights.bin", "model"
        weights.write_bytes(bytes(4) + weights.read_bytes()[4:])
    refusal = tilewright.refuses(*job.command("--resume", "--epochs", 3, *flags))
    assert f"it has '{changed}" in refusal and job.checkpoint.read_bytes() == before


def test_a_checkpoint_must_be_whole_and_fit(tilewright, job):
    tilewright(*job.command())
    good = job.checkpoint.read_bytes()
    refusal = tilewright.refuses(*job.command("--resume", "--batch", 5))
    assert "'batch 64' where this one has 'batch 5'" in refusal
    for bad, cause in [
        (good[:-9], "cut off or damaged"),
        (good[:-9] + bytes([good[-9] ^ 1]) + good[-8:], "cut off or damaged"),
        (good[:16] + b"\2" + good[17:], "version 2"),
        (good + zlib.crc32(good).to_bytes(4, "little"), "has 664 bytes of tensors, but this"),
        (b"", "not a checkpoint"),
    ]:
        job.checkpoint.write_bytes(bad)
        assert cause in tilewright.refuses(*job.command("--resume"))
    assert "--restart" in tilewright.refuses(*job.command())
    tilewright(*job.command("--restart"))


def label_out_of_range(job):
    job.labels[7] = CLASSES
    return "y.npy: row 7 has the label 4, but the model's classes are 0 to 3"


def missing_row(job):
    job.labels = job.labels[:-1]
    return "x.npy has 23 rows, but"


def narrow_rows(job):
    job.x = job.x[:, :5]
    return "is f32[23,5], but input 'x' must be f32[23,6]"


def too_wide_an_integer(job):
    model = onnx.load(job.folder / "model.onnx")
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    model.graph.node[0].input[0] = "real"
    model.graph.node.insert(0, helper.make_node("Cast", ["x"], ["real"], to=1))
    onnx.save(model, job.folder / "model.onnx")
    job.x = np.arange(ROWS * WIDTH).reshape(ROWS, WIDTH) * 2
    return "x.npy: row 21 has 256, but input 'x' takes uint8"


def not_a_number(job):
    job.x[3, 3] = np.nan
    return "epoch 1, batch 1: the loss is NaN"


def no_gradient(job):
    value = helper.make_tensor_value_info
    inputs = [value("trip", 7, []), value("going", 9, []), value("before", 1, None)]
    body = helper.make_graph(
        [
            helper.make_node("Identity", ["going"], ["more"]),
            helper.make_node("Tanh", ["before"], ["after"]),
        ],
        "body",
        inputs,
        [value("more", 9, []), value("after", 1, None)],
    )
    nodes = [
        helper.make_node("Gemm", ["x", "w1", "b1"], ["hidden"]),
        helper.make_node("MatMul", ["hidden", "w2"], ["logits"]),
        helper.make_node("ReduceMax", ["x"], ["most"], keepdims=0),
        helper.make_node("Cast", ["most"], ["trips"], to=7),
        helper.make_node("Loop", ["trips", "", "logits"], ["y"], "repeat", body=body),
    ]
    save_model(job.folder / "model.onnx", nodes, job.weights)
    return "'repeat'"


@pytest.mark.parametrize(
    "spoil",
    [label_out_of_range, missing_row, narrow_rows, too_wide_an_integer, not_a_number, no_gradient],
)
def test_bad_input_names_its_cause_and_loses_nothing(tilewright, job, spoil):
    tilewright(*job.command())
    before = job.checkpoint.read_bytes(), job.out.read_bytes()
    cause = spoil(job)
    assert cause in tilewright.refuses(*job.command("--epochs", 2))
    assert (job.checkpoint.read_bytes(), job.out.read_bytes()) == before


def test_a_training_step_is_timed_on_a_chip(tilewright, job):
    model = [job.folder / "model.onnx", "--dim", "batch=32", "--chip", "tpu-v3-core"]
    step = tilewright.json("sim", *model, "--train")
    # The first layer needs no gradient of its input.
    assert step["macs"] == 32 * (2 * WIDTH * 5 + 3 * 5 * CLASSES)
    assert step["cycles"] > tilewright.json("sim", *model)["cycles"]
    assert step["host_layers"] == []

"""Gradients and training of PyTorch's own exports, against PyTorch."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import numpy_helper
from torch import nn
from torch.nn import functional

pytestmark = pytest.mark.filterwarnings("ignore")


class Bent(nn.Module):
    """The sine gives each element of a layer's result a gradient of its own."""

    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        y = self.layer(x)
        return torch.sin(y[0] if isinstance(y, tuple) else y)


LAYERS = {
    "lstm": ((5, 3, 4), lambda: nn.LSTM(4, 6, 2, bidirectional=True)),
    "gru": ((5, 3, 4), lambda: nn.GRU(4, 6)),
    "transposed": ((2, 4, 5, 6), lambda: nn.ConvTranspose2d(4, 6, (3, 2), (2, 3), groups=2)),
    "encoder": ((2, 5, 8), lambda: nn.TransformerEncoderLayer(8, 2, 16, 0, batch_first=True)),
    "instance norm": ((2, 4, 3, 3), lambda: nn.InstanceNorm2d(4, affine=True)),
    "bicubic": ((2, 3, 5, 4), lambda: nn.Upsample(scale_factor=2, mode="bicubic")),
    "ragged pool": ((2, 3, 9, 8), lambda: nn.MaxPool2d((3, 2), 2, 1, ceil_mode=True)),
}


@pytest.mark.parametrize("chip", [(), ("--chip", "tpu-v3-core", "--numerics", "f32")])
@pytest.mark.parametrize("name", LAYERS)
def test_a_layers_gradient(tilewright, tmp_path, name, chip):
    torch.manual_seed(0)
    shape, make = LAYERS[name]
    network, x = Bent(make()).eval(), torch.randn(shape, requires_grad=True)
    torch.onnx.export(network, (x,), tmp_path / "m.onnx", input_names=["x"], dynamo=False)
    network(x).sum().backward()
    got, _ = tilewright.run(tmp_path / "m.onnx", {"x": x.detach().numpy()}, "--grad", "x", *chip)
    np.testing.assert_allclose(got[1], x.grad, atol=2e-5)


@pytest.mark.parametrize("mode", ["EVAL", "TRAINING"])
@pytest.mark.parametrize("batch", [16, 150])
def test_a_new_network_with_batch_norm_trains_alike(tilewright, tmp_path, mode, batch):
    """The exporter stores its equal scales, biases and statistics once."""
    torch.manual_seed(0)
    network = nn.Sequential(
        *(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.Tanh(), nn.Flatten()),
        *(nn.Linear(36, 4), nn.BatchNorm1d(4, momentum=0.3), nn.LayerNorm(4), nn.Linear(4, 3)),
    )
    x, labels = torch.randn(170, 2, 5, 5) * 2 + 1, torch.randint(3, (170,))
    start = {name: value.clone() for name, value in network.state_dict().items()}
    torch.onnx.export(
        *(network, (x[:2],), tmp_path / "new.onnx"),
        input_names=["x"],
        dynamic_axes={"x": [0]},
        training=getattr(torch.onnx.TrainingMode, mode),
        do_constant_folding=False,
        dynamo=False,
    )
    network.load_state_dict(start)
    np.save(tmp_path / "labels.npy", labels)
    tilewright(
        *("train", tmp_path / "new.onnx", *tilewright.input_flags({"x": x.numpy()})),
        *("--labels", tmp_path / "labels.npy", "--out", tmp_path / "trained.onnx"),
        *("--optimiser", "sgd", "--rate", 0.05, "--batch", batch, "--no-shuffle"),
    )
    optimiser = torch.optim.SGD(network.train().parameters(), 0.05, momentum=0.9)
    for rows, wanted in zip(x.split(batch), labels.split(batch), strict=True):
        optimiser.zero_grad()
        functional.cross_entropy(network(rows), wanted).backward()
        optimiser.step()

    onnx.checker.check_model(tmp_path / "trained.onnx")
    stored = {t.name: t for t in onnx.load(tmp_path / "trained.onnx").graph.initializer}
    # An export in training mode has already run the network once.
    for name, value in network.state_dict().items():
        if value.is_floating_point() and not (mode == "TRAINING" and "running" in name):
            np.testing.assert_allclose(numpy_helper.to_array(stored[name]), value, atol=1e-4)
    if mode == "EVAL":
        (y,) = onnxruntime.InferenceSession(tmp_path / "trained.onnx").run(None, {"x": x.numpy()})
        np.testing.assert_allclose(y, network.eval()(x).detach(), atol=1e-3)

"""Modules, against PyTorch itself."""

import numpy as np
import pytest
import tilewright

torch = pytest.importorskip("torch", reason="`make test-models` installs torch")


class Gated(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.dropout = torch.nn.Linear(16, 8), torch.nn.Dropout(0.5)

    def forward(self, x, gate):
        return self.dropout(self.linear(x)) * torch.sigmoid(gate) + gate[:1]


def test_a_module_is_simulated_and_run_in_evaluation_mode():
    torch.manual_seed(0)
    module, x, gate = Gated(), torch.randn(4, 16), torch.randn(4, 8)
    report = tilewright.simulate(module, (x, gate), chip="tpu-v3-core")
    assert (report.model, report.macs) == ("Gated.onnx", 4 * 16 * 8)
    (got,) = tilewright.run(module, {"gate": gate.numpy(), "x": x}).values()
    assert module.dropout.training
    np.testing.assert_allclose(got, module.eval()(x, gate).detach(), atol=1e-5)


def test_a_module_needs_example_inputs():
    with pytest.raises(tilewright.UsageError, match="example inputs"):
        tilewright.simulate(Gated(), chip="tpu-v3-core")


def test_a_tensor_is_an_array():
    runner = tilewright.Runner("gemm:2x3x2")
    a, b = torch.arange(6.0).reshape(3, 2).T, torch.ones(3, 2, requires_grad=True)
    np.testing.assert_array_equal(*runner(a, b).values(), (a @ b).detach())

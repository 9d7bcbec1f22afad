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


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_a_module_on_the_meta_device_is_timed_as_one_with_weights(device):
    inputs = torch.randn(4, 16), torch.randn(4, 8)
    whole = tilewright.simulate(Gated(), inputs, chip="tpu-v3-core")
    module, inputs = Gated().to("meta"), tuple(value.to(device) for value in inputs)
    assert tilewright.simulate(module, inputs, chip="tpu-v3-core").cycles == whole.cycles
    with pytest.raises(tilewright.BadInputError, match="has a shape and no values"):
        tilewright.run(module, inputs, seed=0)


def test_a_transformers_model_is_timed_without_its_weights():
    """One layer of Llama 3 70B, whose weights would take 12 GB."""
    transformers = pytest.importorskip("transformers")
    width, inner, words, tokens = 8192, 28672, 128256, 64
    config = transformers.LlamaConfig(
        **{"hidden_size": width, "intermediate_size": inner, "vocab_size": words},
        **{"num_hidden_layers": 1, "num_attention_heads": 64, "num_key_value_heads": 8},
        use_cache=False,
    )
    with torch.device("meta"):
        module = transformers.LlamaForCausalLM(config)
    report = tilewright.simulate(module, torch.zeros(1, tokens, dtype=torch.long), chip="tpu-v4")
    weights = width * (2 * width + 2 * width // 8 + 3 * inner + words)
    assert report.macs == pytest.approx(tokens * weights, rel=0.001)
    assert report.dram_read_bytes >= 4 * weights and report.host_layers == []

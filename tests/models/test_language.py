"""Language models against transformers: tiny seeded ones of each family, and two published ones."""

import json

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import snapshot_download

SMALL = dict(
    hidden_size=48,
    intermediate_size=80,
    num_hidden_layers=3,
    num_attention_heads=4,
    num_key_value_heads=2,
    vocab_size=150,
    max_position_embeddings=512,
    pad_token_id=0,
)
STRETCHED = dict(rope_theta=1e3, factor=4.0, original_max_position_embeddings=16)
EXPERTS = dict(num_experts=5, num_experts_per_tok=2, moe_intermediate_size=24)
FAMILIES = [
    ("llama", dict(attention_bias=True, mlp_bias=True, head_dim=16)),
    (
        "llama",
        dict(
            rope_parameters=dict(
                rope_type="llama3", low_freq_factor=1.0, high_freq_factor=4.0, **STRETCHED
            )
        ),
    ),
    ("mistral", dict(sliding_window=5)),
    ("mixtral", dict(num_local_experts=4, num_experts_per_tok=2)),
    ("qwen2", dict(use_sliding_window=True, sliding_window=6, max_window_layers=1)),
    ("qwen2", dict(tie_word_embeddings=True, rope_parameters=dict(rope_type="yarn", **STRETCHED))),
    ("qwen2_moe", dict(shared_expert_intermediate_size=40, mlp_only_layers=[1], **EXPERTS)),
    ("qwen3", dict(head_dim=8)),
    ("qwen3_moe", dict(norm_topk_prob=True, **EXPERTS)),
    ("qwen3_moe", dict(use_sliding_window=True, sliding_window=5, **EXPERTS)),
    (
        "qwen2_moe",
        dict(
            use_sliding_window=True, sliding_window=5, shared_expert_intermediate_size=8, **EXPERTS
        ),
    ),
    ("qwen2", dict(attention_bias=True, mlp_bias=True, final_logit_softcapping=0.5)),
    ("gemma3_text", dict(head_dim=16, attn_logit_softcapping=0.5, final_logit_softcapping=2.0)),
    ("gemma", dict(head_dim=16)),
    ("gemma2", dict(head_dim=16, sliding_window=4, attn_logit_softcapping=0.5)),
    ("gemma3_text", dict(head_dim=16, sliding_window=4, num_hidden_layers=7)),
    ("gpt2", dict(n_inner=80)),
    ("qwen2", dict(rope_parameters=dict(rope_type="yarn", truncate=False, **STRETCHED))),
]
ON_CHIP = ("--chip", "tpu-v3-core", "--numerics", "f32")


def greedy(model, prompt, count):
    tokens = torch.tensor(prompt)
    with torch.no_grad():
        for _ in range(count):
            logits = model(tokens).logits[:, -1]
            tokens = torch.cat([tokens, logits.argmax(-1, keepdim=True)], 1)
    return tokens[:, -count:].numpy(), logits.numpy()


def expect_same(tilewright, config, model, prompt, count, *flags):
    want_tokens, want_logits = greedy(model, prompt, count)
    (tokens, logits), report = tilewright.run(
        config, {"tokens": prompt}, "--generate", count, *flags
    )
    assert report["host_layers"] == []
    np.testing.assert_array_equal(tokens, want_tokens)
    assert np.abs(logits - want_logits).max() <= 2e-4 * np.abs(want_logits).max()


def seeded(model):
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
    return model.eval()


def small_model(family, **settings):
    torch.manual_seed(0)
    sizes = {
        k: v for k, v in SMALL.items() if family != "gpt2" or "key" not in k and "inter" not in k
    }
    config = transformers.AutoConfig.for_model(family, **(sizes | settings))
    return seeded(
        transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    )


@pytest.mark.parametrize("family, settings", FAMILIES)
def test_each_family_computes_what_transformers_does(tilewright, tmp_path, family, settings):
    model = small_model(family, **settings)
    model.save_pretrained(tmp_path, max_shard_size="100KB" if family == "mistral" else "1GB")
    path, rng = tmp_path / "config.json", np.random.default_rng(0)
    expect_same(tilewright, path, model, rng.integers(1, 150, (2, 9)), 5, *ON_CHIP)
    expect_same(tilewright, path, model, rng.integers(1, 150, (1, 300)), 2)
    small = (*ON_CHIP, "--set", "scratchpad.size=256 KiB")  # so that keys go in several blocks
    expect_same(tilewright, path, model, rng.integers(1, 150, (1, 283)), 2, *small)
    report = tilewright.json("sim", path, "--chip", "tpu-v3-core")
    assert report["parameters"] == model.num_parameters()


PROMPT = np.random.default_rng(1).integers(1, 140, (2, 9))


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def expect_same_as_loaded(tilewright, folder):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")
    expect_same(tilewright, folder, model.eval(), PROMPT, 3)
    report = tilewright.json("sim", folder, "--chip", "tpu-v3-core")
    assert report["parameters"] == model.num_parameters()


@pytest.mark.parametrize("original", [6, 12, 512])
@pytest.mark.parametrize("flags", [(), ON_CHIP])
def test_dynamic_rotation_grows_with_the_sequence(tilewright, tmp_path, original, flags):
    """Cached keys keep the base that they were turned with, so the oracle needs its cache too."""
    rope = dict(rope_type="dynamic", factor=4.0)
    model = small_model("llama", max_position_embeddings=original, rope_parameters=rope)
    model.save_pretrained(tmp_path)
    steps = dict(max_new_tokens=8, eos_token_id=None, do_sample=False, output_logits=True)
    want = model.generate(torch.tensor(PROMPT), return_dict_in_generate=True, **steps).logits[-1]
    (_, logits), _ = tilewright.run(tmp_path, {"tokens": PROMPT}, "--generate", 8, *flags)
    np.testing.assert_allclose(logits, want, atol=1e-3)


@pytest.mark.parametrize("family", ["llama", "gemma3_text"])
def test_a_rope_scaling_beside_rope_parameters(tilewright, tmp_path, family):
    small_model(family, rope_theta=50.0, num_hidden_layers=6).save_pretrained(tmp_path)
    edit_config(tmp_path, rope_scaling=dict(rope_type="linear", factor=4.0))
    expect_same_as_loaded(tilewright, tmp_path)


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_a_stored_head_beside_tie_word_embeddings(tilewright, tmp_path, family):
    small_model(family, tie_word_embeddings=False).save_pretrained(tmp_path)
    edit_config(tmp_path, tie_word_embeddings=True)
    expect_same_as_loaded(tilewright, tmp_path)


@pytest.mark.parametrize(
    "family, settings", [case for case in FAMILIES if case[0] == "mixtral" or "moe" in case[0]]
)
def test_fused_experts(tilewright, tmp_path, family, settings):
    small_model(family, **settings).save_pretrained(tmp_path, save_original_format=False)
    assert b"experts.gate_up_proj" in (tmp_path / "model.safetensors").read_bytes()
    expect_same_as_loaded(tilewright, tmp_path)


@pytest.mark.parametrize("original_format", [True, False])
@pytest.mark.parametrize("family", ["gemma3", "mistral3"])
def test_a_decoder_beside_a_vision_tower(tilewright, tmp_path, family, original_format):
    tower = dict(hidden_size=16, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2)
    config = transformers.AutoConfig.for_model(
        family, text_config=SMALL | dict(head_dim=16), vision_config=tower, image_token_index=149
    )
    torch.manual_seed(0)
    model = seeded(transformers.AutoModelForImageTextToText.from_config(config))
    model.save_pretrained(tmp_path, save_original_format=original_format)
    expect_same(tilewright, tmp_path, model, PROMPT, 3)


@pytest.mark.parametrize("family", sorted({family for family, _ in FAMILIES}))
def test_default_configurations_are_taken_whole(tilewright, tmp_path, family):
    config = transformers.AutoConfig.for_model(family)
    config.to_json_file(tmp_path / "config.json", use_diff=False)
    with torch.device("meta"):
        parameters = transformers.AutoModelForCausalLM.from_config(config).num_parameters()
    flags = ("--set", "dram.size=1024 GiB", "--prompt", 1, "--generate", 1)
    assert tilewright.json("sim", tmp_path, "--chip", "tpu-v4", *flags)["parameters"] == parameters


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_published_models_give_the_same_greedy_tokens(tilewright, name):
    try:
        folder = snapshot_download(name, allow_patterns=["config.json", "model.safetensors"])
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()
    prompt = np.array([[464, 3139, 286, 4881, 318, 257]])
    expect_same(tilewright, f"{folder}/config.json", model, prompt, 16, *ON_CHIP)

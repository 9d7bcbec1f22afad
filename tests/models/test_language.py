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
GROUPED = dict(n_routed_experts=8, num_experts_per_tok=3, moe_intermediate_size=24)
GROUPED |= dict(n_group=4, topk_group=2, routed_scaling_factor=1.5)
LATENT = dict(num_key_value_heads=4, kv_lora_rank=16, q_lora_rank=24, first_k_dense_replace=1)
LATENT |= dict(qk_nope_head_dim=12, qk_rope_head_dim=8, v_head_dim=10, **GROUPED)
INDEXED = dict(index_topk=6, index_head_dim=16, index_n_heads=32, **LATENT)
LINEAR = dict(linear_num_key_heads=2, linear_num_value_heads=4, linear_key_head_dim=8)
LINEAR |= dict(linear_value_head_dim=12, head_dim=16, full_attention_interval=2)
MAMBA = dict(mamba_num_heads=6, mamba_head_dim=8, ssm_state_size=10, n_groups=2, head_dim=8)
MAMBA |= dict(moe_shared_expert_intermediate_size=40, num_hidden_layers=5, **GROUPED)
LLAMA4 = dict(head_dim=8, intermediate_size_mlp=56, num_local_experts=4, floor_scale=4)
GEMMA4 = dict(head_dim=8, global_head_dim=16, sliding_window=4, hidden_size_per_layer_input=0)
LONG = dict(rope_type="longrope", short_factor=[1.0, 1.5, 2.0], long_factor=[2.0, 3.0, 7.0])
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
    ("phi3", dict(sliding_window=5)),
    (
        "phi3",
        dict(original_max_position_embeddings=64, partial_rotary_factor=0.5, rope_parameters=LONG),
    ),
    ("olmo2", dict(attention_bias=True)),
    (
        "granite",
        dict(
            embedding_multiplier=3.0,
            residual_multiplier=0.4,
            attention_multiplier=0.1,
            logits_scaling=2.0,
        ),
    ),
    ("glm", dict(head_dim=16)),
    ("glm4", dict(head_dim=16)),
    ("glm4_moe", dict(use_qk_norm=True, attention_bias=True, **GROUPED)),
    ("minimax_m2", dict(head_dim=16, rotary_dim=8, num_local_experts=5, num_experts_per_tok=2)),
    ("gpt_oss", dict(head_dim=16, sliding_window=4, num_local_experts=5, swiglu_limit=1.5)),
    ("llama4_text", dict(attention_chunk_size=4, no_rope_layer_interval=2, **LLAMA4)),
    (
        "llama4_text",
        dict(
            attention_chunk_size=100, interleave_moe_layer_step=2, num_experts_per_tok=2, **LLAMA4
        ),
    ),
    (
        "deepseek_v3",
        dict(
            rope_parameters=dict(rope_type="yarn", mscale=0.7, mscale_all_dim=1.0, **STRETCHED),
            **LATENT,
        ),
    ),
    (
        "deepseek_v3",
        LATENT
        | dict(q_lora_rank=None, rope_interleave=False, n_shared_experts=2, attention_bias=True),
    ),
    ("deepseek_v32", INDEXED),
    ("glm_moe_dsa", INDEXED),
    ("qwen3_5_text", LINEAR),
    ("qwen3_5_moe_text", dict(shared_expert_intermediate_size=40, **LINEAR, **EXPERTS)),
    ("nemotron_h", dict(hybrid_override_pattern="ME*-M", moe_latent_size=16, **MAMBA)),
    ("nemotron_h", dict(hybrid_override_pattern="*MEM-", use_bias=True, mlp_bias=True, **MAMBA)),
    ("gemma4_text", GEMMA4),
    (
        "gemma4_text",
        dict(
            attention_k_eq_v=True,
            num_global_key_value_heads=1,
            enable_moe_block=True,
            num_experts=5,
            top_k_experts=2,
            moe_intermediate_size=16,
            **GEMMA4,
        ),
    ),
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


def cache_bytes(model, length):
    def count(value):
        if isinstance(value, dict | list):
            return sum(map(count, value.values() if isinstance(value, dict) else value))
        is_cache = isinstance(value, torch.Tensor) and value.is_floating_point()
        return value.nbytes if is_cache else 0

    with torch.no_grad():
        cache = model(torch.ones(1, length, dtype=torch.int64), use_cache=True).past_key_values
    return sum(count(vars(layer)) for layer in cache.layers)


def seeded(model):
    with torch.no_grad():
        learned = ("e_score_correction_bias", "layer_scalar")
        buffers = [value for name, value in model.named_buffers() if name.endswith(learned)]
        for parameter in (*model.parameters(), *buffers):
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
    report = tilewright.json("sim", path, "--chip", "tpu-v3-core", "--prompt", 2, "--generate", 2)
    assert report["parameters"] == model.num_parameters()
    assert report["cache_bytes"] == cache_bytes(model, 3)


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
    "family, settings",
    [case for case in FAMILIES if case[0] in ("mixtral", "qwen2_moe", "minimax_m2", "nemotron_h")],
)
def test_fused_experts(tilewright, tmp_path, family, settings):
    small_model(family, **settings).save_pretrained(tmp_path, save_original_format=False)
    assert b"experts.down_proj" in (tmp_path / "model.safetensors").read_bytes()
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


@pytest.mark.parametrize("original_format", [True, False])
@pytest.mark.parametrize("family", ["qwen3_vl", "qwen3_vl_moe", "qwen3_5"])
def test_qwens_decoders_beside_their_towers(tilewright, tmp_path, family, original_format):
    tower = dict(hidden_size=16, intermediate_size=8, depth=1, num_heads=2, out_hidden_size=48)
    rope = dict(rope_type="default", mrope_section=[1, 1, 0], mrope_interleaved=True)
    text = {"qwen3_vl_moe": EXPERTS | dict(moe_intermediate_size=20), "qwen3_5": LINEAR}
    text = SMALL | dict(head_dim=16, rope_parameters=rope) | text.get(family, {})
    config = transformers.AutoConfig.for_model(family, text_config=text, vision_config=tower)
    torch.manual_seed(0)
    model = seeded(transformers.AutoModelForImageTextToText.from_config(config))
    model.save_pretrained(tmp_path, save_original_format=original_format)
    expect_same(tilewright, tmp_path, model, PROMPT, 3)


@pytest.mark.parametrize("family", sorted({family for family, _ in FAMILIES}))
def test_default_configurations_are_taken_whole(tilewright, tmp_path, family):
    as_published = dict(
        gemma4_text=dict(hidden_size_per_layer_input=0), glm4_moe=dict(head_dim=128)
    )
    config = transformers.AutoConfig.for_model(family, **as_published.get(family, {}))
    config.to_json_file(tmp_path / "config.json", use_diff=False)
    with torch.device("meta"):
        parameters = transformers.AutoModelForCausalLM.from_config(config).num_parameters()
    flags = ("--set", "dram.size=8192 GiB", "--prompt", 1, "--generate", 1)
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

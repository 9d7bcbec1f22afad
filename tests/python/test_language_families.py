"""The parts of today's decoders, and quantised checkpoints, against counts made by hand."""

import csv
import json

import numpy as np
import pytest
from test_language import (
    BLOCKS,
    CHIP,
    HEAD,
    HEADS,
    INNER,
    KV_HEADS,
    PROJECTIONS,
    WIDTH,
    config,
    layer,
    next_logits,
    tiny_model,
)

ONE = ("--prompt", 1, "--generate", 1)
LATENT = dict(
    model_type="deepseek_v3", first_k_dense_replace=BLOCKS, kv_lora_rank=128, q_lora_rank=64
)
LINEAR = dict(model_type="qwen3_5_text", head_dim=HEAD, full_attention_interval=3)
LINEAR |= dict(linear_num_key_heads=2, linear_num_value_heads=4)
MAMBA = dict(
    model_type="nemotron_h", hybrid_override_pattern="M-M*E-", mamba_num_heads=8, n_groups=2
)
MAMBA |= dict(
    n_routed_experts=4,
    num_experts_per_tok=2,
    moe_intermediate_size=64,
    moe_shared_expert_intermediate_size=64,
)


@pytest.fixture
def sim(tilewright, tmp_path):
    def simulate(*flags, **changes):
        return tilewright.json("sim", config(tmp_path, **changes), *CHIP, *flags)

    return simulate


def test_published_files_have_their_parameters(tilewright, shared):
    folder = shared / "reference/language"
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        report = tilewright.json(
            "sim", folder / row["file"], *CHIP, *ONE, "--set", "dram.size=4096 GiB"
        )
        assert report["parameters"] == int(row["parameters"]), row["file"]


def test_a_latent_step_reads_its_cache_once_and_every_chip_holds_it(sim):
    flags = ("--prefix", 8191, *ONE, "--set", "shared.size=0 B")
    one, two = sim(*flags, **LATENT), sim(*flags, "--chips", 2, **LATENT)
    cache = BLOCKS * 8192 * (128 + 64) * 2
    assert one["cache_bytes"] == two["cache_bytes"] == cache
    attention = layer(one, "blocks.attention")
    assert attention["macs"] == BLOCKS * HEADS * 8192 * (2 * 128 + 64)
    assert cache <= attention["dram_read_bytes"] < 2 * cache


def test_an_indexer_bounds_the_keys_of_a_step(sim):
    indexed = LATENT | dict(model_type="deepseek_v32", index_topk=256, index_n_heads=4)
    report = sim("--prefix", 8191, *ONE, **indexed)
    assert layer(report, "blocks.attention")["macs"] == BLOCKS * HEADS * 256 * (2 * 128 + 64)
    assert report["cache_bytes"] == BLOCKS * 8192 * (128 + 64 + 128) * 2


def test_chunks_of_attention_see_only_themselves(sim):
    keys = dict(model_type="llama4_text", moe_layers=[], attention_chunk_size=64, head_dim=HEAD)
    report = sim("--prompt", 256, "--generate", 1, **keys)
    assert layer(report, "chunked_blocks.attention")["macs"] <= 5 * 2 * WIDTH * 256 * 64
    assert report["cache_bytes"] == (5 * 64 + 256) * 2 * KV_HEADS * HEAD * 2


@pytest.mark.parametrize(
    "keys, attending, state",
    [
        (LINEAR, 2, 4 * (4 * 128 * 128 * 4 + 4 * (2 * 2 + 4) * 128 * 2)),
        (MAMBA, 1, 2 * (8 * 128 * 64 * 4 + 4 * (8 * 64 + 2 * 2 * 128) * 2)),
    ],
)
def test_a_state_does_not_grow_and_chips_share_it(sim, keys, attending, state):
    flags = ("--prompt", 70, "--generate", 1)
    one, two = sim(*flags, **keys), sim(*flags, "--chips", 2, **keys)
    assert one["cache_bytes"] == state + attending * 70 * 2 * KV_HEADS * HEAD * 2
    assert two["cache_bytes"] == one["cache_bytes"] // 2
    assert two["macs"] == pytest.approx(one["macs"], rel=0.01)
    assert one["host_layers"] == []


@pytest.mark.parametrize(
    "keys",
    [
        LATENT | dict(model_type="deepseek_v32", index_topk=3, index_n_heads=16),
        LINEAR,
        MAMBA,
        dict(model_type="gpt_oss", num_local_experts=3, num_experts_per_tok=2, head_dim=16),
        dict(model_type="phi3", pad_token_id=0),
    ],
)
@pytest.mark.parametrize("chips", [1, 4])
def test_the_chip_computes_what_the_host_does(tilewright, tmp_path, keys, chips):
    small = dict(hidden_size=32, intermediate_size=16, num_attention_heads=2, vocab_size=20)
    small |= dict(num_hidden_layers=1) if keys is not MAMBA else {}
    flags = ("--prompt", 7, "--numerics", "f32", "--chips", chips, "--tensor-parts", chips)
    tilewright("check", config(tmp_path, **keys | small), *CHIP, *flags)


def test_chips_sum_a_mixture_once_and_share_fused_matrices(sim):
    flags = ("--prompt", 8, "--generate", 1, "--chips", 4, "--set", "link.bandwidth=0.1 GB/s")
    dense = sim(*flags)
    mixture = dict(model_type="qwen2_moe", num_experts=16, moe_intermediate_size=64)
    mixture |= dict(num_experts_per_tok=4, shared_expert_intermediate_size=64)
    sums = pytest.approx(layer(dense, "all_reduce")["cycles"], rel=0.02)
    assert layer(sim(*flags, **mixture), "all_reduce")["cycles"] == sums
    fused = sim(*flags, model_type="phi3")
    assert layer(fused, "all_reduce")["cycles"] == sums
    assert layer(fused, "all_gather")["cycles"] == pytest.approx(
        layer(dense, "all_gather")["cycles"], rel=0.02
    )
    assert fused["weight_bytes"] == dense["weight_bytes"]


def test_a_narrow_cache_is_checked(tilewright, tmp_path):
    path = config(
        tmp_path, hidden_size=64, intermediate_size=16, num_hidden_layers=1, vocab_size=20
    )
    flags = ("check", path, *CHIP, "--prompt", 7)
    fine, coarse = (tilewright.json(*flags, "--cache", name) for name in ("int8", "int4"))
    assert fine["verdict"] == coarse["verdict"] == "passed"
    assert coarse["error"] > 4 * fine["error"]


def test_an_indexer_stores_no_scores_for_its_heads(sim):
    indexed = LATENT | dict(model_type="deepseek_v32", index_topk=256)
    report = sim("--prompt", 1024, "--generate", 1, "--set", "shared.size=0 B", **indexed)
    scores = layer(report, "blocks.self_attn.indexer.scores")
    assert scores["dram_write_bytes"] <= BLOCKS * 1024 * 1024 * 4


def test_dim_reaches_a_wrapped_decoder(tilewright, tmp_path):
    path = config(tmp_path, model_type="mistral")
    wrapped = dict(model_type="mistral3", text_config=json.loads(path.read_text()))
    path.write_text(json.dumps(wrapped))
    assert len(tilewright.json("inspect", path, "--dim", "num_hidden_layers=1")["inputs"]) == 4


def test_many_experts_get_all_their_tokens(sim):
    keys = dict(
        model_type="qwen3_moe", num_experts=64, num_experts_per_tok=4, moe_intermediate_size=32
    )
    token = BLOCKS * 3 * WIDTH * 32
    few = sim("--prompt", 9, "--generate", 1, **keys)
    assert layer(few, "expert_blocks.experts")["macs"] == 9 * 4 * token
    many = sim("--prompt", 200, "--generate", 1, "--dim", "expert_tokens=20", **keys)
    assert layer(many, "expert_blocks.experts")["macs"] == 64 * 20 * token


def test_a_mixtures_emitted_program_is_the_timed_one(tilewright, sim, tmp_path):
    keys = dict(model_type="mixtral", num_local_experts=8, num_experts_per_tok=2)
    timed = sim("--prompt", 512, "--generate", 1, **keys)
    flags = ("--prompt", 512, "--emit", "tile", "--out", tmp_path / "out")
    tilewright("compile", tmp_path / "config.json", *CHIP, *flags)
    emitted = tilewright.json("sim", tmp_path / "out/program.tile", *CHIP)
    assert emitted["macs"] == timed["macs"]
    assert emitted["cycles"] == pytest.approx(timed["cycles"], rel=0.05)


@pytest.mark.parametrize("length", [9, 1100])
@pytest.mark.parametrize("flags", [(), (*CHIP, "--numerics", "f32", "--chips", 2)])
def test_no_token_is_dropped_when_all_choose_one_expert(tilewright, tmp_path, flags, length):
    def as_first_expert(stored):
        block = "model.layers.0."
        for name, part in dict(w1="gate", w3="up", w2="down").items():
            matrix = stored.pop(f"{block}mlp.{part}_proj.weight")
            for expert in range(4):
                stored[f"{block}block_sparse_moe.experts.{expert}.{name}.weight"] = matrix * (
                    expert == 0
                )
        stored[f"{block}block_sparse_moe.gate.weight"] = np.zeros(
            (4, 16), np.float32
        )  # ties go to 0

    weights, tokens = tiny_model(tmp_path, as_first_expert), [i * i % 47 for i in range(length)]
    path = tmp_path / "config.json"
    keys = dict(model_type="mixtral", num_local_experts=4, num_experts_per_tok=1)
    path.write_text(
        json.dumps(json.loads(path.read_text()) | keys | dict(rope_theta=1e4, rms_norm_eps=1e-6))
    )
    flags = ("--tokens", ",".join(map(str, tokens)), "--generate", 1, *flags)
    (_, logits), _ = tilewright.run(path, {}, *flags)
    np.testing.assert_allclose(logits[0], next_logits(weights, tokens), atol=1e-3)


def scheme(**weights):
    return dict(
        quant_method="compressed-tensors",
        ignore=["lm_head", r"re:.*\d+\.self_attn.*"],
        config_groups=dict(g=dict(targets=["Linear"], weights=weights)),
    )


@pytest.mark.parametrize(
    "settings, mlp, attention",
    [
        (
            dict(quant_method="fp8", weight_block_size=[128, 128], modules_to_not_convert=["gate"]),
            1,
            1,
        ),
        (
            dict(quant_method="awq", modules_to_not_convert=["model.layers.*.self_attn"]),
            0.5 + 2.5 / 128,
            2,
        ),
        (
            dict(quant_method="bitsandbytes", load_in_4bit=True, bnb_4bit_quant_type="nf4"),
            0.5625,
            0.5625,
        ),
        (scheme(type="int", num_bits=4, group_size=32), 0.5 + 2 / 32, 2),
        (scheme(type="float", num_bits=4, group_size=16), 0.5 + 1 / 16, 2),
    ],
)
def test_a_quantised_checkpoint_is_stored_as_it_says(sim, settings, mlp, attention):
    wide, narrow = sim(*ONE), sim(*ONE, quantization_config=settings)
    saved = BLOCKS * (3 * WIDTH * INNER * (2 - mlp) + PROJECTIONS * (2 - attention))
    assert wide["weight_bytes"] - narrow["weight_bytes"] == saved
    assert wide["dram_read_bytes"] - narrow["dram_read_bytes"] == pytest.approx(saved, rel=0.01)


def test_a_file_beside_gives_formats_for_single_blocks_and_the_cache(sim, tmp_path):
    wide = sim(*ONE)
    layers = {f"model.layers.{i}.mlp.up_proj": dict(quant_algo="FP8") for i in (0, 3)}
    settings = dict(
        quant_algo="MIXED_PRECISION", kv_cache_quant_algo="FP8", quantized_layers=layers
    )
    (tmp_path / "hf_quant_config.json").write_text(json.dumps(dict(quantization=settings)))
    narrow = sim(*ONE)
    assert wide["weight_bytes"] - narrow["weight_bytes"] == 2 * WIDTH * INNER
    assert wide["dram_read_bytes"] - narrow["dram_read_bytes"] == pytest.approx(
        2 * WIDTH * INNER, rel=0.02
    )
    assert (narrow["cache_bytes"], narrow["macs"]) == (wide["cache_bytes"] // 2, wide["macs"])
    assert sim(*ONE, "--weights", "bf16")["weight_bytes"] == wide["weight_bytes"]


@pytest.mark.parametrize(
    "settings, cause",
    [
        (dict(quant_method="aqlm"), "aqlm"),
        (dict(quant_method="gptq", bits=3), "3-bit"),
        (dict(quant_method="gptq", dynamic={"-:.*": {}}), "dynamic: is not modelled"),
        (dict(quant_method="fp8", ignore=["re:(a{999}){999}"]), "ignore[0]"),
    ],
)
def test_other_quantisations_are_refused(tilewright, tmp_path, settings, cause):
    assert cause in tilewright.refuses("sim", config(tmp_path, quantization_config=settings), *CHIP)


def test_quantised_weights_are_not_run_without_their_scales(tilewright, tmp_path):
    tiny_model(tmp_path)
    (tmp_path / "hf_quant_config.json").write_text('{"quantization": {"quant_algo": "FP8"}}')
    assert "quantised" in tilewright.refuses(
        "run", tmp_path, "--tokens", 1, "--out", tmp_path / "o"
    )

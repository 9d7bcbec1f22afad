"""Language models: values against NumPy, and timing against counts made by hand."""

import json
import struct

import numpy as np
import pytest

CHIP = ("--chip", "tpu-v4")
WIDTH, INNER, BLOCKS, HEADS, KV_HEADS, VOCABULARY = 1024, 2816, 6, 8, 2, 32000
OWN_READS = ("--fusion", "vendor")  # no layer fetches the weights of another
HEAD = WIDTH // HEADS
PROJECTIONS = 2 * WIDTH * (WIDTH + KV_HEADS * HEAD)
BLOCK = PROJECTIONS + 3 * WIDTH * INNER
NORM_BYTES = (2 * BLOCKS + 1) * WIDTH * 2  # which every chip holds


def config(folder, **changes):
    keys = dict(
        model_type="llama",
        hidden_size=WIDTH,
        intermediate_size=INNER,
        num_hidden_layers=BLOCKS,
        num_attention_heads=HEADS,
        num_key_value_heads=KV_HEADS,
        vocab_size=VOCABULARY,
        torch_dtype="bfloat16",
    )
    (folder / "config.json").write_text(json.dumps(keys | changes))
    return folder / "config.json"


@pytest.fixture
def sim(tilewright, tmp_path):
    def simulate(*flags, **changes):
        return tilewright.json("sim", config(tmp_path, **changes), *CHIP, *flags)

    return simulate


def layer(report, name):
    return next(row for row in report["layers"] if row["name"] == name)


def test_macs_and_parameters_are_the_models(sim):
    report = sim("--prompt", 100, "--generate", 41, "--batch", 3)
    pairs = 100 * 100 + sum(range(101, 141))
    macs = BLOCKS * (140 * BLOCK + 2 * WIDTH * pairs) + 41 * WIDTH * VOCABULARY
    assert report["macs"] == pytest.approx(3 * macs, rel=1e-9)
    assert report["parameters"] == BLOCKS * (BLOCK + 2 * WIDTH) + (2 * VOCABULARY + 1) * WIDTH
    assert report["cache_bytes"] == 3 * 140 * BLOCKS * 2 * KV_HEADS * HEAD * 2
    assert sum(row["cycles"] for row in report["layers"]) == report["cycles"]
    steps = 40 * report["token_seconds"]
    assert report["first_token_seconds"] + steps == pytest.approx(report["seconds"], rel=1e-6)


def test_interpolated_steps_match_steps_timed_one_by_one(sim):
    each = [sim("--prompt", 500 + i, "--generate", 2)["token_seconds"] for i in range(24)]
    whole = sim("--prompt", 500, "--generate", 25)
    assert whole["token_seconds"] == pytest.approx(np.mean(each), rel=0.01)


def test_one_block_stands_for_all(sim):
    flags = ("--prompt", 300, "--generate", 4)
    assert sim(*flags)["cycles"] == pytest.approx(sim(*flags, "--exact")["cycles"], rel=0.02)


@pytest.mark.parametrize("prompt, policy", [(4096, "max"), (65536, "max"), (65536, "vendor")])
def test_attention_scores_never_reach_dram(sim, prompt, policy):
    flags = ("--prompt", prompt, "--generate", 1, "--set", "shared.size=0 B")
    attention = layer(sim(*flags, "--fusion", policy), "blocks.attention")
    assert attention["dram_write_bytes"] <= 1.01 * BLOCKS * prompt * WIDTH * 2
    assert attention["macs"] < 0.6 * BLOCKS * 2 * WIDTH * prompt**2


def test_a_window_bounds_the_cache_and_the_step(sim):
    short, long = (
        sim("--prompt", prompt, "--generate", 2, model_type="mistral", sliding_window=512)
        for prompt in (1000, 9000)
    )
    assert long["cache_bytes"] == short["cache_bytes"]
    assert long["token_seconds"] == pytest.approx(short["token_seconds"], rel=0.01)


@pytest.mark.parametrize(
    "dtype, size",
    [("bf16", 2), ("fp8", 1), ("int8", 1), ("int4", 0.5 + 2 / 128), ("mxfp4", 0.5 + 1 / 32)],
)
def test_bytes_follow_the_stored_types(sim, dtype, size):
    report = sim("--prompt", 1, "--generate", 1, "--weights", dtype, "--cache", dtype, *OWN_READS)
    down = layer(report, "blocks.mlp.down_proj")["dram_read_bytes"]
    assert down == pytest.approx(BLOCKS * WIDTH * INNER * size, rel=0.01)
    assert report["cache_bytes"] == BLOCKS * 2 * KV_HEADS * HEAD * size


@pytest.mark.parametrize("batch, active", [(1, 2), (64, 8)])
def test_only_chosen_experts_are_read(sim, batch, active):
    experts = dict(model_type="mixtral", num_local_experts=8, num_experts_per_tok=2)
    report = sim(
        "--prompt",
        1,
        "--generate",
        1,
        "--batch",
        batch,
        "--dim",
        "expert_tokens=16",
        *OWN_READS,
        **experts,
    )
    row, expert = layer(report, "expert_blocks.experts"), 3 * WIDTH * INNER
    assert row["macs"] == BLOCKS * batch * 2 * expert
    assert row["dram_read_bytes"] == pytest.approx(BLOCKS * active * expert * 2, rel=0.02)


def test_chips_share_the_work_and_pay_for_their_links(sim):
    link = ("--set", "link.bandwidth=1.05 GB/s", "--set", "link.latency=100 cycles")
    flags = ("--prompt", 64, "--generate", 1, *link)
    one, two, piped = sim(*flags), sim(*flags, "--chips", 2), sim(*flags, "--chips", 3)
    assert two["macs"] == piped["macs"] == one["macs"]
    assert two["weight_bytes"] == (one["weight_bytes"] - NORM_BYTES) // 2 + NORM_BYTES
    sums = 2 * BLOCKS * 2 * 64 * WIDTH  # two laps of half the bytes, at a byte a cycle
    assert sums < layer(two, "all_reduce")["cycles"] < 1.1 * sums
    assert 64 * WIDTH < layer(two, "all_gather")["cycles"] < 1.1 * 64 * WIDTH  # the embeddings
    assert (piped["tensor_parts"], piped["pipeline_stages"]) == (1, 3)
    sends = layer(piped, "pipeline.send")["cycles"]
    assert piped["cycles"] == one["cycles"] + sends
    assert 1 < sends / (2 * (64 * WIDTH * 2 + 100)) < 1.1


def test_a_torus_sums_sooner_than_a_ring(sim):
    def summing(topology):
        flags = ("--chips", 64, "--set", f"link.topology={topology}", "--generate", 1)
        return layer(sim(*flags, "--prompt", 1, num_attention_heads=64), "all_reduce")["cycles"]

    # 63 hops each way, against 3 along each of three axes.
    assert summing("ring") > 4 * summing("torus-3d")


def test_tensor_parts_leave_the_other_chips_to_the_pipeline(sim):
    report = sim("--chips", 4, "--tensor-parts", 2, "--generate", 1)
    assert (report["tensor_parts"], report["pipeline_stages"]) == (2, 2)


def test_a_training_step_is_three_passes_and_chips_share_its_memory(sim):
    flags = ("--train", "--batch", 2, "--prompt", 64, "--dim", "num_hidden_layers=1")
    one, two = sim(*flags), sim(*flags, "--chips", 2, "--tensor-parts", 2)
    forward = 128 * (BLOCK + WIDTH * VOCABULARY + 2 * WIDTH * 64)
    assert one["macs"] == pytest.approx(3 * forward, rel=0.005)
    assert two["macs"] == pytest.approx(one["macs"])
    assert one["tokens_per_second"] == pytest.approx(128 / one["seconds"])
    weights = 2 * (BLOCK + 2 * WIDTH * VOCABULARY)
    assert weights + one["working_bytes"] / 2 < one["memory_bytes"] < 5 * weights
    assert two["memory_bytes"] < 0.8 * one["memory_bytes"]
    assert sim(*flags, "--optimiser", "adam")["memory_bytes"] > one["memory_bytes"] + 2 * weights


def test_area_is_that_of_all_chips(sim):
    assert sim("--chips", 6)["area_mm2"] == pytest.approx(6 * sim()["area_mm2"])


def test_chips_beyond_the_kv_heads_each_hold_a_whole_one(sim):
    shared = sim()["weight_bytes"] - BLOCKS * KV_HEADS * (head_bytes := 2 * WIDTH * HEAD * 2)
    whole = BLOCKS * head_bytes + NORM_BYTES
    assert sim("--chips", 8)["weight_bytes"] == (shared - NORM_BYTES) // 8 + whole


@pytest.mark.parametrize("family, kv_heads", [("llama", 16), ("mistral", 8), ("gemma2", 4)])
def test_unsaid_kv_heads_are_the_familys(tilewright, tmp_path, family, kv_heads):
    path = config(tmp_path, model_type=family, num_attention_heads=16, head_dim=64)
    path.write_text(path.read_text().replace("num_key_value_heads", "_unused"))
    report = tilewright.json("sim", path, *CHIP, "--prompt", 1, "--generate", 1)
    assert report["cache_bytes"] == BLOCKS * 2 * kv_heads * 64 * 2


def test_keys_of_other_families_change_nothing(sim):
    flags = ("--prompt", 64, "--generate", 2)
    foreign = dict(mlp_bias=True, attention_bias=True, final_logit_softcapping=30.0)
    plain, marked = (sim(*flags, model_type="mistral", **keys) for keys in ({}, foreign))
    assert (marked["parameters"], marked["cycles"]) == (plain["parameters"], plain["cycles"])


def test_harmless_keys_change_nothing(sim):
    flags = ("--prompt", 8, "--generate", 1)
    harmless = dict(is_causal=True, sliding_window=None, unsloth_version="1", eos_token_id=[1, 2])
    harmless |= dict(limit=[0, float("inf")], best_loss=float("nan"), _note='say "NaN" \\')
    assert sim(*flags, **harmless)["cycles"] == sim(*flags)["cycles"]


def test_a_syntax_error_after_infinity_has_its_column(tilewright, tmp_path):
    (tmp_path / "config.json").write_text('{"a": -Infinity, "b": NaN, ]')
    assert "config.json:1:28:" in tilewright.refuses("inspect", tmp_path)


def test_a_missing_type_comes_from_the_wrapper_or_the_weights(tilewright, tmp_path):
    def cache_bytes(keys, note):
        (tmp_path / "config.json").write_text(json.dumps(keys))
        report = tilewright.json("sim", tmp_path, *CHIP, "--prompt", 1, "--generate", 1)
        assert any(note in line for line in report["notes"])
        return report["cache_bytes"] // (BLOCKS * 2 * KV_HEADS * HEAD)

    keys = json.loads(config(tmp_path, model_type="mistral", torch_dtype=None).read_text())
    assert cache_bytes(keys, "f32, by default") == 4
    wrapped = dict(model_type="mistral3", dtype="bfloat16", text_config=keys)
    assert cache_bytes(wrapped, "bf16, as the model around it") == 2
    write_weights(tmp_path, {"model.embed_tokens.weight": np.zeros((1, 1), np.float16)})
    assert cache_bytes(keys, "f16, as its weights") == 2


@pytest.mark.parametrize("family, sliding", [("qwen2", 2), ("qwen2_moe", 2), ("qwen3_moe", 6)])
def test_which_blocks_slide(tilewright, tmp_path, family, sliding):
    keys = dict(use_sliding_window=True, sliding_window=8, max_window_layers=4)
    if family.endswith("moe"):
        keys |= dict(num_experts=2, num_experts_per_tok=1, moe_intermediate_size=8)
    path = config(tmp_path, model_type=family, shared_expert_intermediate_size=8, **keys)
    report = tilewright.json("sim", path, *CHIP, "--prompt", 20, "--generate", 1)
    assert report["cache_bytes"] == (8 * sliding + 20 * (BLOCKS - sliding)) * KV_HEADS * HEAD * 4


def serve(sim, folder, text, *flags):
    (folder / "requests.csv").write_text(text)
    report = sim("--requests", folder / "requests.csv", *flags)
    return report, {row["name"]: row for row in report["latencies"]}


def test_requests_far_apart_each_take_as_long_as_one(sim, tmp_path):
    alone = sim("--prompt", 256, "--generate", 30)
    report, latency = serve(sim, tmp_path, "arrival,prompt,output\n5,256,30\n7,256,30\n")
    assert latency["first_token"]["max"] == pytest.approx(alone["first_token_seconds"], rel=0.02)
    assert latency["last_token"]["p50"] == pytest.approx(alone["seconds"], rel=0.02)
    assert report["seconds"] == pytest.approx(2 + alone["seconds"], rel=1e-3)


@pytest.mark.parametrize("prompt, output", [(1, 1), (2, 2), (5, 3), (17, 20)])
def test_the_shortest_requests_are_timed_as_alone(sim, tmp_path, prompt, output):
    alone = sim("--prompt", prompt, "--generate", output)
    report, _ = serve(sim, tmp_path, f"0,{prompt},{output}\n")
    assert report["seconds"] == pytest.approx(alone["seconds"], rel=0.02)


def test_batching_raises_throughput_within_the_memory(sim, tmp_path):
    burst = "0,200,100\n" * 16
    batched, _ = serve(sim, tmp_path, burst, "--chunk", 3200)
    single, _ = serve(sim, tmp_path, burst, "--batch", 1)
    assert (batched["mean_batch"], single["mean_batch"]) == (16, 1)
    assert batched["request_count"] == 16
    assert batched["tokens_per_second"] > 5 * single["tokens_per_second"]
    room = single["memory_bytes"] + 3 * single["cache_bytes"] + 1000
    cramped, _ = serve(sim, tmp_path, burst, "--set", f"dram.size={room} B", "--chunk", 800)
    assert cramped["mean_batch"] == 4


def test_a_spreadsheets_request_file_reads_the_same(sim, tmp_path):
    clean, _ = serve(sim, tmp_path, "0,20,5\n0.5,30,7\n")
    saved = "\ufeffMonday\r\n\r\nOutput Length;Arrival Time;Prompt Length\r\n7;0,5;30\r\n5;0;20\r\n"
    assert serve(sim, tmp_path, saved)[0]["cycles"] == clean["cycles"]


@pytest.mark.parametrize(
    "changes, flags, cause",
    [
        (dict(model_type="falcon"), (), "llama, mistral"),
        (dict(model_type=None), (), "model_type: is missing; these are supported: llama"),
        (dict(model_type=["llama"]), (), "model_type: expected"),
        (dict(architectures=["LlamaForSequenceClassification"]), (), "generates no tokens"),
        (dict(rope_scaling="linear"), (), "rope_scaling: must be an object"),
        (dict(rope_scaling={"type": "linear"}), (), "rope_scaling.factor: is missing"),
        (dict(rope_scaling={"factor": 2}), (), "rope_scaling.rope_type: is missing"),
        (dict(hidden_size=None), (), "hidden_size"),
        (dict(num_key_value_heads=3), (), "does not divide"),
        (dict(quantization_config={"bits": 4}), (), "quantization_config"),
        (dict(rope_scaling={"type": "longrope"}), (), "longrope"),
        (dict(rope_scaling=dict(type="yarn", factor=2, gain=2)), (), "rope_scaling.gain: is"),
        (dict(model_type="falcon"), (), "torch.onnx.export"),
        (dict(kv_lora_rank=64), (), "kv_lora_rank: is not modelled"),
        (dict(model_type="deepseek_v3", scoring_func="softmax"), (), "only as sigmoid"),
        (dict(model_type="gemma4_text"), (), "hidden_size_per_layer_input"),
        (dict(model_type="nemotron_h", hybrid_override_pattern="M*"), (), "has 2 blocks"),
        (dict(model_type="qwen3", layer_types=["linear_attention"] * 6), (), "layer_types[0]"),
        (dict(rope_parameters={"full_attention": {"factor": 2}}), (), "full_attention: is not"),
        (dict(is_causal=False), (), "is_causal: bidirectional"),
        (dict(sliding_window=64), (), "sliding_window: transformers gives"),
        (dict(attention_multiplier=0.5), (), "attention_multiplier: is not modelled"),
        (dict(use_rope=False), (), "use_rope: is not modelled"),
        (dict(per_layer_config={"1": {"head_dim": 8}}), (), "per_layer_config: is not"),
        (dict(rope_theta=float("inf")), (), "rope_theta: expected a number, found Infinity"),
        (dict(rms_norm_eps=float("nan")), (), "rms_norm_eps: expected a number, found NaN"),
        (dict(partial_rotary_factor=0.5), (), "partial_rotary_factor"),
        (dict(hidden_act="mish"), (), "mish"),
        (dict(num_local_experts=8), (), "num_local_experts: is not modelled"),
        ({}, ("--set", "dram.size=100 MiB"), "--chips 4"),
        ({}, ("--chips", 7), "pipeline of 7"),
        ({}, ("--chips", 8, "--tensor-parts", 2, "--pipeline", 2), "--tensor-parts 2"),
        ({}, ("--dim", "expert_tokens=4"), "has no experts"),
        ({}, ("--dim", "depth=3"), "depth"),
        (dict(model_type="gpt2"), ("--prompt", 1000), "1024 positions"),
    ],
)
def test_what_is_not_modelled_is_refused(tilewright, tmp_path, changes, flags, cause):
    message = tilewright.refuses("sim", config(tmp_path, **changes), *CHIP, *flags)
    assert "config.json" in message and cause in message


def test_a_bad_request_names_its_line(tilewright, tmp_path):
    (tmp_path / "r.csv").write_text("arrival,prompt,output\n0,10,10\n1,ten,10\n")
    assert "r.csv:3:" in tilewright.refuses(
        "sim", config(tmp_path), *CHIP, "--requests", tmp_path / "r.csv"
    )


def write_weights(folder, weights):
    header, data = {}, b""
    for name, value in weights.items():
        offsets = [len(data), len(data) + value.nbytes]
        header[name] = dict(dtype=f"F{8 * value.itemsize}", shape=value.shape, data_offsets=offsets)
        data += value.tobytes()
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)


def tiny_model(folder, change=lambda stored: None):
    """Writes one block of width 16, whose two heads share their keys, and returns its weights."""
    sizes = dict(hidden_size=16, intermediate_size=24, num_attention_heads=2, vocab_size=50)
    config(folder, num_hidden_layers=1, num_key_value_heads=1, tie_word_embeddings=True, **sizes)
    shapes = {
        "self_attn.q_proj": (16, 16),
        "self_attn.k_proj": (8, 16),
        "self_attn.v_proj": (8, 16),
    }
    shapes |= {"self_attn.o_proj": (16, 16), "mlp.gate_proj": (24, 16), "mlp.up_proj": (24, 16)}
    shapes |= {
        "mlp.down_proj": (16, 24),
        "input_layernorm": (16,),
        "post_attention_layernorm": (16,),
    }
    shapes = {f"layers.0.{name}": shape for name, shape in shapes.items()}
    shapes |= {"embed_tokens": (50, 16), "norm": (16,)}
    rng = np.random.default_rng(0)
    weights = {name: rng.standard_normal(shape, np.float32) / 2 for name, shape in shapes.items()}
    stored = {f"model.{name}.weight": value for name, value in weights.items()}
    change(stored)
    write_weights(folder, stored)
    return {name.split(".")[-1]: value.astype(np.float64) for name, value in weights.items()}


def next_logits(w, tokens):
    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * w[name]

    def rotated(x):
        turns = np.exp(1j * np.arange(len(x))[:, None] * 1e4 ** -(np.arange(4) / 4))
        z = (x[:, :4] + 1j * x[:, 4:]) * turns
        return np.hstack([z.real, z.imag])

    x = w["embed_tokens"][tokens]
    q, k, v = (norm(x, "input_layernorm") @ w[f"{name}_proj"].T for name in "qkv")
    heads = [np.tril(np.exp(rotated(h) @ rotated(k).T / 8**0.5)) for h in np.hsplit(q, 2)]
    x = x + np.hstack([h / h.sum(1, keepdims=True) @ v for h in heads]) @ w["o_proj"].T
    gate, up = (norm(x, "post_attention_layernorm") @ w[f"{n}_proj"].T for n in ("gate", "up"))
    x = x + (gate / (1 + np.exp(-gate)) * up) @ w["down_proj"].T
    return norm(x[-1], "norm") @ w["embed_tokens"].T


@pytest.mark.parametrize("length", [4, 301])
@pytest.mark.parametrize(
    "flags",
    [
        (),
        (*CHIP, "--numerics", "f32", "--set", "scratchpad.size=256 KiB"),
        (*CHIP, "--numerics", "f32", "--chips", 2, "--tensor-parts", 2),
    ],
)
def test_generated_tokens_equal_numpys(tilewright, tmp_path, flags, length):
    weights, tokens = tiny_model(tmp_path), [i * i % 47 for i in range(length)]
    prompt = ",".join(map(str, tokens))
    for _ in range(6):
        logits = next_logits(weights, tokens)
        tokens.append(int(logits.argmax()))
    flags = ("--tokens", prompt, "--generate", 6, *flags)
    got, _ = tilewright.run(tmp_path / "config.json", {}, *flags)
    assert got[0].tolist() == [tokens[length:]]
    np.testing.assert_allclose(got[1][0], logits, atol=1e-4)


def test_narrow_weights_are_run(tilewright, tmp_path):
    weights, path = tiny_model(tmp_path), tmp_path / "config.json"
    path.write_text(path.read_text().replace("bfloat16", "float32"))
    for name in "gate_proj", "up_proj", "down_proj":
        step = np.abs(weights[name]).max(1, keepdims=True) / 127
        weights[name] = np.round(weights[name] / step) * step
    flags = (*CHIP, "--set", "matrix.input=f32", "--weights", "*mlp*=int8")
    (_, logits), _ = tilewright.run(tmp_path, {}, "--tokens", "3,1,4", "--generate", 1, *flags)
    np.testing.assert_allclose(logits[0], next_logits(weights, [3, 1, 4]), atol=1e-4)


def test_a_narrow_cache_is_run(tilewright, tmp_path):
    weights, tokens = tiny_model(tmp_path), [3, 1, 4, 1, 5]

    def error(cache):
        flags = ("--tokens", "3,1,4,1,5", "--generate", 2, *CHIP, "--cache", cache)
        (chosen, logits), _ = tilewright.run(tmp_path, {}, *flags)
        return np.abs(logits[0] - next_logits(weights, [*tokens, chosen[0, 0]])).max()

    assert error("int8") < 0.15 < error("int4")


@pytest.mark.parametrize("take, sign", [(dict.pop, 1), (dict.get, 1), (dict.get, -1)])
def test_a_stored_head_counts_beside_tied_embeddings(tilewright, tmp_path, take, sign):
    def add_head(stored):
        stored["lm_head.weight"] = sign * take(stored, "model.embed_tokens.weight")

    want = sign * next_logits(tiny_model(tmp_path, add_head), [1, 2, 3])
    (_, logits), _ = tilewright.run(tmp_path, {}, "--tokens", "1,2,3", "--generate", 1)
    np.testing.assert_allclose(logits[0], want, atol=1e-4)


def test_the_first_gemmas_gelu_is_the_tanh_form(tilewright, tmp_path):
    tiny_model(tmp_path)
    path = tmp_path / "config.json"

    def logits(family, activation):
        changes = dict(model_type=family, hidden_act=activation, head_dim=8)
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))
        return tilewright.run(path, {}, "--tokens", "1,2,3", "--generate", 1)[0][1]

    assert np.array_equal(logits("gemma", "gelu"), logits("gemma", "gelu_pytorch_tanh"))
    assert not np.array_equal(logits("llama", "gelu"), logits("llama", "gelu_pytorch_tanh"))


def test_a_rope_scaling_replaces_a_newer_files_parameters_whole(tilewright, tmp_path):
    tiny_model(tmp_path)
    path = tmp_path / "config.json"
    plain, stretch = json.loads(path.read_text()), dict(rope_type="linear", factor=4.0)

    def logits(**changes):
        path.write_text(json.dumps(plain | changes))
        return tilewright.run(path, {}, "--tokens", "1,2,3", "--generate", 1)[0][1]

    newer = dict(rope_parameters=dict(rope_type="default", rope_theta=50.0))
    stretched = logits(rope_scaling=stretch)
    assert np.array_equal(logits(rope_scaling=stretch, **newer), stretched)
    assert not np.array_equal(logits(**newer), stretched)


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda header: header.update(__metadata__={"dtype": "F32"}), None),
        (lambda header: header["model.norm.weight"].update(dtype="C64"), "has the type C64"),
        (lambda header: header["model.norm.weight"].update(data_offsets=[0, 64]), "overlap"),
        (lambda header: header.pop("model.embed_tokens.weight"), "leave a gap"),
    ],
)
def test_headers_of_weights(tilewright, tmp_path, change, cause):
    tiny_model(tmp_path)
    whole = (tmp_path / "model.safetensors").read_bytes()
    end = 8 + struct.unpack_from("<Q", whole)[0]
    header = json.loads(whole[8:end])
    change(header)
    text = json.dumps(header).encode()
    (tmp_path / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + whole[end:])
    run = ("run", tmp_path / "config.json", "--tokens", 1, "--generate", 1, "--out", tmp_path / "o")
    assert cause in tilewright.refuses(*run) if cause else "tokens" in tilewright(*run)


def test_check_runs_the_prompt(tilewright, tmp_path):
    tiny_model(tmp_path)
    tilewright("check", tmp_path, *CHIP, "--prompt", 20, "--numerics", "f32")


def test_a_folder_stands_for_its_configuration(tilewright, tmp_path):
    report = tilewright.json("inspect", config(tmp_path, num_hidden_layers=2).parent)
    caches = ["keys.0", "values.0", "keys.1", "values.1"]
    assert [row["name"] for row in report["inputs"]] == ["tokens", "position", *caches]
    assert [row["name"] for row in report["outputs"][1:]] == [f"next_{name}" for name in caches]


def test_weights_that_do_not_match_are_named(tilewright, tmp_path):
    tiny_model(tmp_path)
    run = ("run", tmp_path / "config.json", "--out", tmp_path / "out", "--tokens")
    assert "vocabulary of 50" in tilewright.refuses(*run, "50")
    assert "gate_proj" in tilewright.refuses(*run, "1", "--dim", "intermediate_size=25")
    assert "layers.1." in tilewright.refuses(*run, "1", "--dim", "num_hidden_layers=2")
    weights = tmp_path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-9])
    assert "cut off" in tilewright.refuses(*run, "1")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "text",
    [
        "time, prompt_length, target_length, cached_length\n7, 20, 5, 0\n{cycles}, 30, 7, 0\n",
        "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-12-31 23:59:59.7500000,20,5\n"
        "2024-01-01T01:00:00.25+01:00,30,7\n",
        "Timestamp,Model,Request tokens,Response tokens,Total tokens\n1,a,20,5,25\n1.5,a,30,7,37\n",
        "request_id,arrival_timestamp,batch_size,prompt_size,token_size\n0,0,1,20,5\n1,.5,1,30,7\n",
        "arrived_at,num_prefill_tokens,num_decode_tokens\n0,20,5\n0.5,30,7\n",
        "input_toks\toutput_toks\tarrival_time_ns\n20\t5\t0\n30\t7\t500000000\n",
        "arrival_ms,prompt,output\n100,20,5\n600,30,7\n",
    ],
)
def test_other_tools_request_files_mean_the_same(sim, tmp_path, text):
    clean, _ = serve(sim, tmp_path, "0,20,5\n0.5,30,7\n")
    half_a_second = round(clean["cycles"] / clean["seconds"] / 2)
    assert serve(sim, tmp_path, text.format(cycles=half_a_second))[0]["cycles"] == clean["cycles"]


def test_cached_tokens_are_attended_to_but_not_computed(sim, tmp_path):
    # One new token after 999 cached ones is the step that follows a prompt of 999.
    alone = sim("--prompt", 999, "--generate", 2)
    report, _ = serve(sim, tmp_path, "arrival,prompt,output,cached\n0,1,1,999\n")
    assert report["seconds"] == pytest.approx(alone["token_seconds"], rel=1e-3)
    assert report["cache_bytes"] == alone["cache_bytes"]


def test_a_decoder_is_known_by_its_keys(tilewright, tmp_path):
    (tmp_path / "small.json").write_text(json.dumps({"hidden_size": 64, "vocab_size": 128}))
    assert "model_type" in tilewright.refuses("sim", tmp_path / "small.json", *CHIP, "--prompt", 7)
    network = {"format": "tilewright-snn-1", "steps": 1}
    network["populations"] = [{"name": "model_type", "size": 3}]
    (tmp_path / "net.json").write_text(json.dumps(network))
    assert tilewright.json("inspect", tmp_path / "net.json")["neurons"] == 3

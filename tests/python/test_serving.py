"""Serving a language model: against counts made by hand, single runs, and queueing theory."""

import json
import re

import pytest
from test_language import BLOCK, BLOCKS, CHIP, HEAD, KV_HEADS, VOCABULARY, WIDTH, config, layer
from test_pictures import Page

TOKEN_BYTES = BLOCKS * 2 * KV_HEADS * HEAD * 2
SHORT = ("--prompt", 16, "--generate", 4)


@pytest.fixture
def sim(tilewright, tmp_path):
    def simulate(*flags, requests=None):
        if requests:
            (tmp_path / "r.csv").write_text(requests)
            flags += ("--requests", tmp_path / "r.csv")
        return tilewright.json("sim", config(tmp_path), *CHIP, *flags)

    return simulate


@pytest.mark.parametrize("batch, prompt, chunk", [(1, 100, 32), (5, 20, 45), (2, 96, 8)])
def test_chunks_compute_each_token_once_and_one_set_of_logits(sim, batch, prompt, chunk):
    report = sim("--batch", batch, "--prompt", prompt, "--generate", 1, "--chunk", chunk)
    starts = range(0, prompt, chunk)
    pairs = sum(min(chunk, prompt - at) * min(at + chunk, prompt) for at in starts)
    macs = BLOCKS * (prompt * BLOCK + 2 * WIDTH * pairs) + WIDTH * VOCABULARY
    assert report["macs"] == pytest.approx(batch * macs, rel=1e-9)
    assert report["first_token_seconds"] == pytest.approx(report["seconds"], rel=1e-4)


def test_what_fits_in_weights_and_cache_runs(sim):
    flags = ("--batch", 8, "--prompt", 512, "--generate", 1, "--set", "shared.size=0 B")
    whole = sim(*flags)
    size = whole["memory_bytes"] - whole["working_bytes"] * 7 // 8
    cramped = sim(*flags, "--set", f"dram.size={size} B")
    assert whole["chunk_tokens"] == 4096 and cramped["chunk_tokens"] <= 512
    assert cramped["memory_bytes"] <= size


def test_the_fewest_chips_do_and_fewer_do_not(tilewright, tmp_path):
    command = ("sim", config(tmp_path), *CHIP, *SHORT, "--set", "dram.size=100 MiB")
    fewest = int(re.search(r"would do is --chips (\d+)", tilewright.refuses(*command))[1])
    assert tilewright.json(*command, "--chips", fewest)["memory_bytes"] <= 100 << 20
    for chips in range(2, fewest):
        assert "does not fit" in tilewright.refuses(*command, "--chips", chips)


def test_a_stall_shows_as_a_gap_and_chunks_shorten_it(sim):
    alone = sim("--prompt", 4096, "--generate", 1)["seconds"]
    requests = "0,16,100\n0.001,4096,1\n"
    whole, chunked = (sim("--chunk", n, requests=requests) for n in (4096, 256))
    assert whole["longest_token_gap_seconds"] == pytest.approx(alone, rel=0.1)
    assert whole["p99_token_seconds"] < alone / 5
    assert chunked["longest_token_gap_seconds"] < alone / 5
    for report in (whole, chunked):
        assert layer(report, "blocks.mlp.up_proj")["macs"] == pytest.approx(
            BLOCKS * (16 + 99 + 4096) * WIDTH * 2816, rel=1e-6
        )


def test_poisson_arrivals_wait_as_queueing_theory_says(sim):
    """One request at a time is an M/D/1 queue, whose mean wait is load / (2 (1 - load))."""
    each = ("--prompt", 16, "--generate", 1)
    service = sim(*each)["seconds"]
    load = (*each, "--batch", 1, "--rate", 0.6 / service, "--request-count", 40000)
    first, again, other = (sim(*load, "--seed", seed) for seed in (1, 1, 2))
    assert first["cycles"] == again["cycles"] != other["cycles"]
    assert first["requests_per_second"] * service == pytest.approx(0.6, rel=0.03)
    assert first["first_token_seconds"] / service == pytest.approx(1 + 0.6 / 0.8, rel=0.05)


def test_the_highest_rate_meets_the_limits_and_a_higher_one_does_not(sim):
    load = (*SHORT, "--batch", 2, "--request-count", 300)
    limit = 4 * sim(*SHORT)["first_token_seconds"]
    best = sim(*load, "--first-token-limit", limit)
    assert best["p99_first_token_seconds"] <= limit and best["rate_limited_by"] == "latency"
    assert sim(*load, "--rate", 1.2 * best["highest_rate"])["p99_first_token_seconds"] > limit
    loose = sim(*load, "--token-limit", 1)
    assert loose["rate_limited_by"] == "throughput"
    flat_out = sim(*load, "--rate", 1e12)["requests_per_second"]
    assert loose["highest_rate"] == pytest.approx(flat_out, rel=0.03)


def test_a_shared_prefix_is_kept_once_and_not_computed(sim):
    shared = sim("--prefix", 500, "--batch", 3, *SHORT)
    served = sim("--prefix", 500, requests="0,16,4\n" * 3)
    assert shared["cache_bytes"] == served["cache_bytes"] == (500 + 3 * 19) * TOKEN_BYTES
    pairs = 16 * 516 + 517 + 518 + 519
    macs = BLOCKS * (19 * BLOCK + 2 * WIDTH * pairs) + 4 * WIDTH * VOCABULARY
    assert shared["macs"] == pytest.approx(3 * macs, rel=1e-9)
    assert served["macs"] == pytest.approx(3 * macs, rel=1e-6)


def test_chips_for_prompts_send_the_cache_and_spare_the_steps(sim):
    link = ("--set", "link.bandwidth=0.1 GB/s", "--set", "link.latency=0 cycles")
    alone = sim("--prompt", 128, "--generate", 2, *link)
    apart = sim("--prompt-chips", 1, *link, requests="0,128,2\n")
    sending = 128 * TOKEN_BYTES / 1e8
    assert apart["seconds"] == pytest.approx(alone["seconds"] + sending, rel=0.01)
    assert apart["longest_token_gap_seconds"] > sending
    assert apart["macs"] == pytest.approx(alone["macs"])
    assert apart["area_mm2"] == pytest.approx(2 * alone["area_mm2"])
    busy = sim("--prompt-chips", 1, requests="0,16,100\n0.001,2048,1\n")
    assert busy["longest_token_gap_seconds"] < 1.5 * alone["token_seconds"]


def test_full_chips_for_steps_hold_back_those_for_prompts(sim):
    size = sim(*SHORT)["memory_bytes"] + 25 * TOKEN_BYTES
    flags = ("--prompt-chips", 1, "--chunk", 16, "--set", f"dram.size={size} B")
    report = sim(*SHORT, "--rate", 1e9, "--request-count", 50, *flags)
    assert max(report["memory_bytes"], report["prompt_memory_bytes"]) <= size
    assert report["tokens_per_second"] * report["seconds"] == pytest.approx(200)


@pytest.mark.parametrize(
    "flags, cause",
    [
        (("--token-limit", 1e-6, "--request-count", 3), "no rate meets the limits"),
        (("--token-limit", 1, "--rate", 1), "--rate does not apply"),
        (("--prompt-chips", 1), "is for serving"),
        (("--rate", 1e-6), "years"),
    ],
)
def test_loads_that_make_no_sense(tilewright, tmp_path, flags, cause):
    status = 1 if "no rate" in cause else 2
    assert cause in tilewright.refuses(
        "sim", config(tmp_path), *CHIP, *SHORT, *flags, status=status
    )


def test_sweep_and_compare_show_throughput_and_latency(tilewright, tmp_path, sim):
    single, model = sim(*SHORT), (config(tmp_path), *SHORT)
    commands = {
        "points": ("sweep", *model, *CHIP, "--vary", "batch=1,2"),
        "chips": ("compare", *model, *CHIP, "--chip", "tpu-v3-core"),
    }
    for table, command in commands.items():
        row = json.loads(tilewright(*command, "--json"))[table][0]
        for key in ("tokens_per_second", "first_token_seconds", "token_seconds", "token_joules"):
            assert row[key] == single[key]
        assert "energy a token" in tilewright(*command)


def test_a_sweeps_page_plots_throughput_against_latency(tilewright, tmp_path):
    path = tmp_path / "page.html"
    tilewright("sweep", config(tmp_path), *CHIP, *SHORT, "--vary", "chips=1,2", "--report", path)
    texts = [text for found in Page(path).texts.values() for text in found]
    assert "Tokens a second a chip against each further token" in texts
    assert "on the front of throughput and latency" in texts

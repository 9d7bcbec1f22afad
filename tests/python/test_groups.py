"""Groups: values against ONNX Runtime, and cycles and traffic against counts made by hand."""

import numpy as np
import pytest
from onnx_graphs import MICROSOFT, Graph, assert_matches, saved

F32 = ("--numerics", "f32")
SMALL = ("--chip", "tpu-v3-core", "--set", "scratchpad.size=64KiB")
SMALL += ("--set", "matrix.rows=16", "--set", "matrix.cols=16")
CORES = (*SMALL, "--set", "cores=4")
MESH = ("--chip", "wormhole-n150")


def traffic(report):
    return report["dram_read_bytes"] + report["dram_write_bytes"]


def pins(tilewright, text):
    path = tilewright.scratch / "pins.yaml"
    path.write_text(f"version: 1\nlayers:\n{text}\n")
    return "--mapping", path


# Split sums


@pytest.mark.parametrize("chip", [CORES, MESH])
@pytest.mark.parametrize("kind", ["MatMul", "ReduceSum", "ReduceMax", "ReduceMean"])
def test_cores_share_a_long_sum(tilewright, chip, kind):
    g, length = Graph(), 20011  # no number of cores divides it
    if kind == "MatMul":
        result = g.op("Relu", g.op(kind, g.input(3, length), g.input(length, 5)))
    else:
        result = g.op(kind, g.input(2, 8 * length), np.array([1]))
    assert_matches(tilewright, g, result, *chip, *F32)
    report = tilewright.json("sim", saved(tilewright, g.model(result)), *chip)
    assert max(row["cores"] for row in report["layers"]) >= 4


@pytest.mark.parametrize("cores", [1, 2, 3, 4])
def test_a_pin_says_how_many_cores_share_a_sum(tilewright, cores):
    g = Graph()
    product = g.op("MatMul", g.input(4, 4000), g.input(4000, 8))
    flags = (*CORES, *pins(tilewright, f"  {product}: {{sum_cores: {cores}}}"))
    assert_matches(tilewright, g, product, *flags, *F32)
    report = tilewright.json("sim", saved(tilewright, g.model(product)), *flags)
    assert report["layers"][0]["cores"] == cores


# Online softmax

HEADS, WIDTH = 2, 16


def visible(queries, keys, window=None):
    behind = np.arange(keys - queries, keys)[:, None] - np.arange(keys)
    return (behind >= 0) & (behind < (window or keys))


def by_hand(g, scores):
    powers = g.op("Exp", g.op("Sub", scores, g.op("ReduceMax", scores, np.array([-1]))))
    return g.op("Div", powers, g.op("ReduceSum", powers, np.array([-1])))


def guarded(g, scores):
    """As PyTorch exports scaled_dot_product_attention."""
    weights = g.op("Softmax", scores)
    return g.op("Where", g.op("IsNaN", weights), np.float32(0), weights)


def capped(g, scores):
    cap = np.float32(3)
    return g.op("Softmax", g.op("Mul", g.op("Tanh", g.op("Div", scores, cap)), cap))


def attention(g, spelling, queries, keys):
    q, k, v = (g.input(1, HEADS, length, WIDTH) for length in (queries, keys, keys))
    if spelling == "operator":
        return g.op("Attention", q, k, v, is_causal=queries == keys, softcap=4.0)
    scores = g.op("MatMul", q, g.op("Transpose", k, perm=[0, 1, 3, 2]))
    scores = g.op("Mul", scores, np.float32(WIDTH**-0.5))
    if spelling == "added mask":
        scores = g.op("Add", scores, np.where(visible(queries, keys), 0, -np.inf).astype("f4"))
    elif spelling == "window":
        scores = g.op("Where", visible(queries, keys, 100), scores, np.float32(-np.inf))
    elif spelling == "given mask":  # the first blocks of keys are all hidden
        hidden = np.where(np.arange(keys) < keys // 2, -np.inf, 0).astype("f4")
        scores = g.op("Add", scores, g.given(hidden))
    softmax = {"by hand": by_hand, "guarded": guarded, "capped": capped}.get(spelling)
    return g.op("MatMul", softmax(g, scores) if softmax else g.op("Softmax", scores), v)


SPELLINGS = ["plain", "by hand", "guarded", "capped", "added mask", "window", "given mask"]


def assert_stores_no_scores(tilewright, g, result, chip, scores, opset=23):
    assert_matches(tilewright, g, result, *chip, *F32, opset=opset)
    report = tilewright.json("sim", saved(tilewright, g.model(result, opset)), *chip)
    assert report["dram_write_bytes"] < scores / 2


@pytest.mark.parametrize("chip", [SMALL, CORES])
@pytest.mark.parametrize("spelling", [*SPELLINGS, "operator"])
def test_a_row_longer_than_the_scratchpad_stores_no_scores(tilewright, chip, spelling):
    g, queries, keys = Graph(), 21, 17003
    result = attention(g, spelling, queries, keys)
    assert_stores_no_scores(tilewright, g, result, chip, HEADS * queries * keys)


@pytest.mark.parametrize("chip", [SMALL, CORES, MESH])
@pytest.mark.parametrize("spelling", ["added mask", "window", "operator"])
def test_masked_blocks_are_skipped(tilewright, chip, spelling):
    g, length = Graph(), 1061
    result = attention(g, spelling, length, length)
    assert_stores_no_scores(tilewright, g, result, chip, HEADS * length * length)
    report = tilewright.json("sim", saved(tilewright, g.model(result, 23)), *chip)
    seen = visible(length, length, 100 if spelling == "window" else None).sum()
    assert report["macs"] == pytest.approx(2 * HEADS * WIDTH * seen, rel=0.02)


def test_a_causal_mask_nearly_halves_the_time_on_a_mesh(tilewright):
    """Its tiles must suit all 64 cores, and be large enough to read the keys seldom."""
    cycles = []
    for causal in (0, 1):
        g = Graph()
        result = g.op("Attention", *(g.input(1, 4, 14150, 128) for _ in "qkv"), is_causal=causal)
        model = saved(tilewright, g.model(result, 23))
        cycles.append(tilewright.json("sim", model, *MESH, "--dtype", "bf16")["cycles"])
    assert cycles[1] <= 0.62 * cycles[0]


@pytest.mark.parametrize("seed", range(12))
def test_a_stored_mask_keeps_its_values(tilewright, seed):
    g = Graph(seed)
    rows, columns = g.pick((130, 130), (100, 200), (200, 100))
    low, high = sorted(g.rng.integers(-rows - 50, columns + 50, 2))
    diagonals = np.arange(columns) - np.arange(rows)[:, None]
    mask = ((low <= diagonals) & (diagonals <= high)) ^ g.pick(True, False)
    mask[g.rng.integers(rows), g.rng.integers(columns)] ^= g.pick(True, False, False)
    x = g.input(2, rows, columns)
    added = g.op("Add", np.where(mask, 2, -3).astype("f4"), x)
    assert_matches(tilewright, g, [added, g.op("Where", mask[None], x, np.float32(7))])


def test_grouped_queries_in_a_fused_operator(tilewright):
    g, length, heads = Graph(), 700, 4
    q, k, v = (g.input(1, length, count * WIDTH) for count in (heads, HEADS, HEADS))
    lengths = np.array([length - 1], np.int32), np.array(length, np.int32)
    options = dict(num_heads=heads, kv_num_heads=HEADS, domain=MICROSOFT, outputs=3)
    result = g.op("GroupQueryAttention", q, k, v, None, None, *lengths, **options)[0]
    assert_stores_no_scores(tilewright, g, result, CORES, heads * length * length)


@pytest.mark.parametrize("chip", [CORES, MESH])
def test_with_one_query_the_cores_split_the_keys(tilewright, chip):
    g = Graph()
    result = attention(g, "plain", 1, 20011)
    assert_matches(tilewright, g, result, *chip, *F32)
    report = tilewright.json("sim", saved(tilewright, g.model(result)), *chip)
    assert max(row["cores"] for row in report["layers"]) > HEADS


def test_causal_attention_on_the_vtpu(tilewright):
    g = Graph()
    model = saved(tilewright, g.model(attention(g, "operator", 160, 160), 23))
    assert tilewright.json("check", model, "--chip", "vtpu")["verdict"] == "passed"


# Depth-first tiles


def random_layer(g, x, channels):
    """Gives the result and its channels."""
    kind, taps = g.pick("Conv", "Conv", "depthwise", "MaxPool"), g.pick(1, 2, 3, 3, 5)
    before = int(g.rng.integers(taps))
    window = dict(
        kernel_shape=[taps, taps],
        strides=[g.pick(1, 1, 2)] * 2,
        pads=[before, taps // 2, taps - 1 - before, taps // 2],
    )
    if kind == "MaxPool":
        return g.op(kind, x, **window), channels
    groups, width = (channels, channels) if kind == "depthwise" else (1, g.pick(4, 6, 8))
    weights = g.normal(width, channels // groups, taps, taps) / taps
    return g.op("Conv", x, weights, g.normal(width), group=groups, **window), width


@pytest.mark.parametrize("seed", range(16))
def test_any_tile_of_a_chain_of_windows_gives_the_same_values(tilewright, seed):
    g, channels = Graph(seed), 4
    first = x = g.op("Conv", g.input(2, 3, 37, 45), g.normal(channels, 3, 3, 3), pads=[1] * 4)
    kept = []
    for _ in range(g.pick(1, 2, 3)):
        x, channels = random_layer(g, g.op("Relu", x), channels)
        kept.append(x)
    last = g.op("Conv", x, g.normal(4, channels, 3, 3), pads=[1] * 4)
    tile = [g.pick(1, 2), g.pick(1, 3, 4), g.pick(2, 5)]
    chip = ("--chip", "tpu-v3-core", "--set", f"cores={g.pick(1, 3)}")
    flags = pins(tilewright, f"  {last}: {{group: {first}, tile: {tile}}}")
    # A result that is also needed outside the group is stored without its halo.
    assert_matches(tilewright, g, [last, *kept[: seed % 2]], *chip, *flags, *F32)


def image_chain(g, side=256):
    layers = [g.input(1, 4, side, side)]
    for before, after in ((4, 32), (32, 32), (32, 4)):
        weights = g.normal(after, before, 3, 3) / 8
        layers.append(g.op("Conv", g.op("Relu", layers[-1]), weights, pads=[1] * 4))
    return layers[1:]


def test_a_depth_first_group_on_the_vtpu(tilewright):
    g = Graph()
    first = g.op("Conv", g.input(1, 3, 13, 11), g.normal(4, 3, 3, 3), pads=[1] * 4)
    pooled = g.op("MaxPool", first, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    last = g.op("Conv", pooled, g.normal(4, 4, 3, 3), pads=[1] * 4)
    flags = pins(tilewright, f"  {last}: {{group: {first}, tile: [3, 4]}}")
    model = saved(tilewright, g.model(last))
    assert tilewright.json("check", model, "--chip", "vtpu", *flags)["verdict"] == "passed"


def test_an_image_larger_than_the_scratchpad_moves_about_once(tilewright, tmp_path):
    g = Graph()
    result = image_chain(g)[-1]
    chip = ("--chip", "tpu-v3-core", "--set", "scratchpad.size=1MiB")
    chip += ("--set", "dram.bandwidth=10GB/s")
    assert_matches(tilewright, g, result, *chip, *F32)
    model, written = saved(tilewright, g.model(result)), tmp_path / "chosen.yaml"
    report = tilewright.json("sim", model, *chip, "--write-mapping", written)
    assert traffic(report) <= 2 * (2 * 4 * 256 * 256 * 4)
    again = tilewright.json("sim", model, *chip, "--mapping", written)
    assert again["cycles"] == pytest.approx(report["cycles"], rel=0.02)


@pytest.mark.parametrize(
    "entries, line, cause",
    [
        ("  {2}: {{group: nowhere}}", 3, "no stage called 'nowhere'"),
        ("  {0}:\n    group: {2}", 4, "runs before"),
        ("  {2}:\n    group: {0}\n    tile: [4]", 5, "a size for each loop"),
        ("  {2}:\n    group: {0}\n    sum_cores: 2", 5, "running softmax"),
        ("  {1}: {{block: {{m: 32}}}}\n  {2}: {{group: {0}}}", 4, "the entry on line 3"),
        ("  {1}: {{group: {0}}}\n  {2}: {{group: {0}}}", 4, "in an earlier group"),
    ],
)
def test_a_pin_that_contradicts_a_group_names_the_line(tilewright, entries, line, cause):
    g = Graph()
    layers = image_chain(g, 32)
    model = saved(tilewright, g.model(layers[-1]))
    message = tilewright.refuses("sim", model, *CORES, *pins(tilewright, entries.format(*layers)))
    assert f"pins.yaml:{line}" in message and cause in message

"""Where ONNX's text or node tests differ from ONNX Runtime and PyTorch, we follow those two."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto
from onnx_graphs import MICROSOFT, Graph, assert_matches, oracle, saved

on_both = pytest.mark.parametrize("flags", [(), ("--chip", "tpu-v3-core", "--numerics", "f32")])


def test_transposed_convolution_of_the_same_size(tilewright):
    g, outputs = Graph(), []
    x = g.input(1, 2, 3)
    for rule, taps, stride, extra, dilation in itertools.product(
        ("SAME_UPPER", "SAME_LOWER"), (1, 2, 3), (2, 4), (0, 1), (1, 2)
    ):
        sizes = {"strides": [stride], "output_padding": [extra], "dilations": [dilation]}
        outputs.append(g.op("ConvTranspose", x, g.normal(2, 2, taps), auto_pad=rule, **sizes))
    assert_matches(tilewright, g, outputs)


@pytest.mark.parametrize("shape", [(1, 2, 5, 7), (2, 1, 4, 9), (1, 2, 6, 6)])
def test_unpooling_counts_in_the_output_shape(tilewright, shape):
    g, window = Graph(), {"kernel_shape": [2, 2], "strides": [2, 2]}
    pooled = g.op("MaxPool", g.input(*shape), outputs=2, **window)
    assert_matches(tilewright, g, g.op("MaxUnpool", *pooled, shape, **window))


def test_resizing_to_a_fractional_size(tilewright):
    g, outputs = Graph(), []
    x = g.input(1, 2, 5, 9)
    for mapping, mode, scales in itertools.product(
        ("align_corners", "half_pixel", "half_pixel_symmetric", "asymmetric"),
        ("nearest", "linear", "cubic"),
        ((1.5, 0.7), (2.5, 0.2), (1.1, 1.05), (1.1, 2)),
    ):
        attributes = {"mode": mode, "coordinate_transformation_mode": mapping}
        for antialias in range(1 if mode == "nearest" else 2):
            factors = np.float32([1, 1, *scales])
            outputs.append(g.op("Resize", x, None, factors, antialias=antialias, **attributes))
    assert_matches(tilewright, g, outputs)


@on_both
def test_special_values(tilewright, flags):
    g = Graph()
    x = g.given(np.float32([-np.inf, np.inf, np.nan, -2, 0, 0.25, 9]))
    outputs = [g.op("Pow", x, np.float32(exponent)) for exponent in (0.5, -0.5, 0, 2, 3)]
    outputs += [g.op("Clip", x, np.float32(0)), g.op("Clip", x, None, np.float32(1))]
    beyond = g.given(np.float32([-200, -1, 127.9, 300, 70000]))
    outputs += [g.op("Cast", beyond, to=to) for to in (TensorProto.UINT8, TensorProto.INT16)]
    path = saved(tilewright, g.model(outputs))
    got, _ = tilewright.run(path, g.inputs, *flags)
    for ours, theirs in zip(got, oracle(path, g.inputs), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)


@on_both
@pytest.mark.parametrize("axis", [0, 1])
def test_a_nan_wins_every_reduction(tilewright, flags, axis):
    """As in PyTorch and NumPy. ONNX Runtime keeps or drops one by its place in the row."""
    g = Graph()
    x = g.normal(70, 70)
    x[np.arange(1, 70), np.arange(1, 70)] = x[3, 40] = np.nan
    name, kinds = g.given(x), {"ReduceMax": np.max, "ReduceMin": np.min, "ReduceSum": np.sum}
    outputs = [g.op(kind, name, [axis], keepdims=0) for kind in kinds]
    outputs += [g.op(kind, name, axis=axis, keepdims=0) for kind in ("ArgMax", "ArgMin")]
    lines = np.moveaxis(x, axis, 1)
    outputs += g.op("MaxPool", g.given(lines[None]), kernel_shape=[70], outputs=2)
    want = [f(x, axis) for f in (*kinds.values(), np.argmax, np.argmin, np.max)]
    last_nan = 69 - lines[:, ::-1].argmax(1)  # or the one maximum
    want.append(last_nan + 70 * np.arange(70))
    got, _ = tilewright.run(saved(tilewright, g.model(outputs)), g.inputs, *flags)
    for ours, theirs in zip(got, want, strict=True):
        np.testing.assert_allclose(ours.ravel(), theirs, rtol=1e-5)


@on_both
def test_attention_over_a_static_cache(tilewright, flags):
    """The causal mask ends at each sequence's last key, and a query that sees none gives zeros."""
    g, outputs = Graph(), []
    operands = g.input(2, 2, 2, 4), g.input(2, 2, 6, 4), g.input(2, 2, 6, 4)
    seen = np.array([[0] * 6, [1, 0, 1, 1, 0, 1]], bool)
    masks = None, g.given(seen), g.given(np.where(seen, g.normal(2, 6), np.float32(-np.inf)))
    for counts, mask, causal in itertools.product(([5, 4], [1, 0]), masks, (0, 1)):
        rest = mask, None, None, g.given(counts)
        outputs.append(g.op("Attention", *operands, *rest, is_causal=causal))
    assert_matches(tilewright, g, outputs, *flags, opset=24)


@pytest.mark.parametrize(
    "lengths, fresh", [([3, 3], 3), ([3, 2], 3), ([5], 3), ([4, 5], 1), ([1, 1], 1)]
)
def test_position_ids_of_grouped_query_attention(tilewright, lengths, fresh):
    g, batch, total = Graph(), len(lengths), max(lengths)
    caches = [g.input(batch, 1, total - fresh, 16) for _ in range(2)]
    operands = g.input(batch, fresh, 64), None, None, *caches, np.int32(lengths) - 1
    turns = g.normal(9, 8), g.normal(9, 8), g.given(g.rng.permutation(6)[: batch * fresh])
    g.inputs[turns[2]].shape = batch, fresh
    heads = {"domain": MICROSOFT, "num_heads": 2, "kv_num_heads": 1, "do_rotary": 1, "outputs": 3}
    rest = np.int32(total), *turns, *[None] * 4
    assert_matches(tilewright, g, g.op("GroupQueryAttention", *operands, *rest, **heads))


def test_rotation_of_a_part_of_each_head(tilewright):
    g, part = Graph(), {"domain": MICROSOFT, "num_heads": 2, "rotary_embedding_dim": 4}
    x = g.input(1, 3, 16), [[0, 2, 1]]
    assert_matches(tilewright, g, g.op("RotaryEmbedding", *x, *g.normal(2, 5, 2), **part))
    wide = g.model(g.op("RotaryEmbedding", *x, *g.normal(2, 5, 4), **part))
    assert "half of rotary_embedding_dim" in tilewright.refuses("inspect", saved(tilewright, wide))


def test_an_infinity_reaches_only_the_windows_that_hold_it(tilewright):
    """The convolution is large enough, and channels-last, for Winograd's transforms."""
    g = Graph()
    x = g.normal(2, 16, 22, 19)
    x[0, 3, 5, 6], x[0, 15, 21, 18], x[1, 0, 0, 9] = np.inf, -np.inf, np.nan
    weights = g.normal(48, 16, 3, 3)
    x = g.op("Transpose", g.given(x.transpose(0, 2, 3, 1).copy()), perm=[0, 3, 1, 2])
    outputs = [g.op("Conv", x, w, pads=[1] * 4) for w in (weights, g.given(weights))]
    path = saved(tilewright, g.model(outputs))
    for ours, theirs in zip(tilewright.run(path, g.inputs)[0], oracle(path, g.inputs), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)

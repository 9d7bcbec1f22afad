"""A small valid use of every operator, in each of the forms that its opsets give it.

An example is operators that share operands and attributes. A tuple of sizes is a float input,
`Given` is an input with those values, and anything else is an initializer. `opset` is the newest
to try it in.
"""

import numpy as np
from onnx import TensorProto, numpy_helper
from onnx_graphs import MICROSOFT, Graph

f32, i32, u8 = np.float32, np.int32, np.uint8
NEWEST = 27
EXAMPLES = []


class Given:
    def __init__(self, value):
        self.value = np.asarray(value)


def add(kinds, *operands, opset=NEWEST, **attributes):
    EXAMPLES.extend((kind, opset, operands, attributes) for kind in kinds.split())


def fused(kinds, *operands, **attributes):
    add(kinds, *operands, domain=MICROSOFT, **attributes)


def build(kind, operands, attributes, g=None):
    """The graph, which is a new one unless `g` is given, and the example's outputs."""
    g = g or Graph()

    def operand(value):
        if isinstance(value, tuple):
            return g.input(*value)
        return g.given(value.value) if isinstance(value, Given) else value

    outputs = g.op(kind, *map(operand, operands), **attributes)
    return g, [outputs] if isinstance(outputs, str) else outputs


def counting(dtype, *shape):
    return (np.arange(np.prod(shape)) % 3).astype(dtype).reshape(shape)


ROWS, CUBE, IMAGE = (2, 3), (2, 3, 4), (1, 2, 4, 5)
WHOLE, FLAGS = Given(i32([[7, -4, 2]])), Given([True, False, True])
FRACTIONS, PAIR = Given(f32([0.1, 0.5, 0.9])), f32([0.5, 2])

add("Abs Asinh Atan Ceil Cos Cosh Erf Exp Floor Identity IsNaN Neg Reciprocal Round", ROWS)
add("Sigmoid Sign Sin Sinh Tan Tanh Celu Elu Gelu HardSigmoid HardSwish LeakyRelu Mish", ROWS)
add("Relu Selu Shrink Softplus Softsign Swish ThresholdedRelu IsInf Shape Size EyeLike", ROWS)
add("Acos Asin Atanh Log Sqrt", FRACTIONS)
add("Acosh", Given(PAIR + 1))
add("Add Sub Mul Div Equal Greater GreaterOrEqual Less LessOrEqual PRelu CastLike", ROWS, (3,))
add("Max Min Mean Sum", ROWS, ROWS, ROWS)
add("And Or Xor", FLAGS, [True])
add("Not", FLAGS)
add("BitwiseAnd BitwiseOr BitwiseXor Mod Div Pow", WHOLE, i32([3]))
add("BitwiseNot", WHOLE)
add("BitShift", Given(u8([9, 200])), u8([1, 2]), direction="LEFT")
add("BitCast", WHOLE, to=TensorProto.UINT32)
add("Cast", ROWS, to=TensorProto.FLOAT16)
add("Mod", ROWS, (3,), fmod=1)
add("Pow", FRACTIONS, f32(1.5))
add("Where", FLAGS, ROWS, f32(1))
add("Clip", ROWS, f32(-0.5), f32(0.5))
add("Clip", ROWS, min=-0.5, max=0.5, opset=10)
add("Dropout", ROWS, f32(0.5), False, outputs=2)
add("Dropout", ROWS, ratio=0.5, opset=11)
fused("Gelu QuickGelu", ROWS)
fused("BiasGelu FastGelu", ROWS, (3,))

for stated in ({"value_float": 1.5}, {"value_int": 3}, {"value_ints": [1, 2]}):
    add("Constant", **stated)
add("Constant", value_floats=[1.0, 2.0])
add("Constant", value=numpy_helper.from_array(PAIR))
add("ConstantOfShape", [2, 3], value=numpy_helper.from_array(i32([7])))
add("OneHot", Given([0, 2, 5]), 3, PAIR, axis=0)
add("Range", 2, 11, 3)
add("Shape", CUBE, start=1, end=-1)
add("Trilu", CUBE, 1, upper=0)

REDUCTIONS = "ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd"
add(f"{REDUCTIONS} ReduceSum ReduceSumSquare", CUBE, [0, -1], keepdims=0)
add(f"{REDUCTIONS} ReduceSumSquare", CUBE, axes=[1], opset=17)
add("ReduceSum", CUBE, axes=[1], opset=12)
add("ReduceLogSum", FRACTIONS)
add("ArgMax ArgMin Softmax LogSoftmax Hardmax Flatten Transpose LpNormalization", CUBE)
add("ArgMax", CUBE, axis=1, select_last_index=1)
add("CumSum CumProd", CUBE, 1, exclusive=1, reverse=1)
LOSSES = "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss"
add(LOSSES, ROWS, Given([2, 1]), FRACTIONS, ignore_index=1)

add("Concat", ROWS, (2, 1), axis=1)
add("DepthToSpace", (1, 8, 2, 1), blocksize=2)
add("DepthToSpace", (1, 8, 2, 1), blocksize=2, mode="CRD")
add("SpaceToDepth", (1, 2, 2, 4), blocksize=2)
add("Expand", (3, 1), [2, 1, 2])
add("Reshape", CUBE, [0, -1])
add("Slice", CUBE, [-1, 1], [0, 9], [2, 1], [-2, 1])
add("Slice", CUBE, starts=[1], ends=[-1], axes=[2], opset=9)
add("Split", CUBE, [1, 2], axis=1, outputs=2)
add("Split", CUBE, axis=1, num_outputs=2, outputs=2)
add("Split", CUBE, axis=1, split=[1, 2], outputs=2, opset=12)
add("Squeeze Unsqueeze", IMAGE, [0])
add("Squeeze Unsqueeze", IMAGE, axes=[0], opset=12)
add("Tile", ROWS, [2, 3])
add("Transpose", CUBE, perm=[1, 2, 0])
add("CenterCropPad", CUBE, [5, 1], axes=[1, 2])
add("Pad", ROWS, [1, 2], f32(3), [1])
add("Pad", ROWS, pads=[1, 0, 0, 2], value=3.0, opset=10)
for mode in ("reflect", "edge"):
    add("Pad", ROWS, [1, 0, 1, 2], mode=mode)

add("Compress", ROWS, [True, False, True], axis=1)
add("Gather", CUBE, Given([[2, 0]]), axis=1)
add("Gather", CUBE, -1)
add("GatherElements", ROWS, Given([[2, 0], [1, 1]]), axis=1)
add("GatherND", CUBE, Given([[2], [0]]), batch_dims=1)
add("NonZero", counting(f32, 2, 3))
add("ReverseSequence", CUBE, Given([2, 1, 2]))
add("Scatter", ROWS, Given([[1, 0, 1]]), (1, 3), opset=10)
add("ScatterElements", ROWS, Given([[1, 0, 1]]), (1, 3))
add("ScatterND", CUBE, Given([[1, 2], [1, 2]]), (2, 4), reduction="add")
add("TensorScatter", CUBE, (2, 1, 4), Given([0, 2]))
add("TopK", CUBE, [2], outputs=2)
add("TopK", CUBE, k=2, outputs=2, opset=9)

WINDOW = {"kernel_shape": [2, 3], "strides": [2, 1], "pads": [1, 0, 0, 1]}
add("Conv", IMAGE, (4, 1, 2, 3), (4,), group=2, dilations=[1, 2], **WINDOW)
add("Conv ConvTranspose", (1, 2, 5), (2, 2, 2), auto_pad="SAME_LOWER", strides=[2])
add("ConvTranspose", IMAGE, (2, 1, 2, 3), (2,), group=2, output_padding=[1, 0], **WINDOW)
add("ConvTranspose", (1, 2, 3), (2, 1, 3), strides=[2], output_shape=[6])
add("CausalConvWithState", (1, 2, 3), (2, 1, 3), (2,), (1, 2, 2), outputs=2, activation="silu")
add("AveragePool LpPool MaxPool", IMAGE, **WINDOW)
add("AveragePool", IMAGE, ceil_mode=1, count_include_pad=1, **WINDOW)
add("MaxPool", IMAGE, outputs=2, storage_order=1, **WINDOW)
add("GlobalAveragePool GlobalMaxPool MeanVarianceNormalization", IMAGE)
add("GlobalLpPool", IMAGE, opset=21)
add("MaxUnpool", (1, 1, 2), Given([[[1, 2]]]), [1, 1, 5], kernel_shape=[2], strides=[2])
add("Col2Im", (1, 4, 4), [3, 3], [2, 2], pads=[0, 0, 0, 0], strides=[1, 1])
add("Gemm", (3, 2), (4, 3), (4,), transA=1, transB=1, alpha=0.5, beta=2.0)
add("MatMul", CUBE, (4,))
add("Einsum", (2, 3, 3), CUBE, equation="...ii,...ij->...j")
add("Einsum", ROWS, (3, 2), equation="ab,bc")
fused("FusedConv", IMAGE, (1, 2, 2, 2), (1,), activation="Clip", activation_params=[0.0, 1.0])
fused("FusedGemm", ROWS, (3, 2), (2,), activation="LeakyRelu", activation_alpha=0.5)
fused("FusedMatMul", CUBE, (3, 4, 2), transBatchA=1, alpha=0.5)

add("BatchNormalization", IMAGE, PAIR, PAIR, PAIR, PAIR)
add("BatchNormalization", IMAGE, PAIR, PAIR, PAIR, PAIR, training_mode=1, outputs=3)
add("InstanceNormalization", IMAGE, PAIR, PAIR)
add("GroupNormalization", IMAGE, PAIR, PAIR, num_groups=2)
add("LayerNormalization", ROWS, (3,), (3,), outputs=3)
add("RMSNormalization SimplifiedLayerNormalization", ROWS, (3,))
add("LRN", IMAGE, size=3)
fused("SkipLayerNormalization SkipSimplifiedLayerNormalization", CUBE, CUBE, (4,), (4,))
IDS = Given(i32([[1, 0]]))
fused("EmbedLayerNormalization", IDS, IDS, ROWS, ROWS, ROWS, (3,), (3,), IDS, outputs=2)

for mode in ("nearest", "linear", "cubic"):
    add("Resize", IMAGE, f32([]), f32([1, 1, 2, 0.6]), mode=mode)
    add("GridSample", IMAGE, (1, 2, 1, 2), mode=mode, padding_mode="reflection")
FITTED = {"axes": [2, 3], "keep_aspect_ratio_policy": "not_larger"}
add("Resize", IMAGE, None, None, [2, 3], mode="linear", antialias=1, **FITTED)
CROPPED = {"coordinate_transformation_mode": "tf_crop_and_resize", "mode": "linear"}
add("Resize", ROWS, f32([0, 0.2, 1, 1.5]), f32([]), [2, 4], **CROPPED)
add("Resize", IMAGE, f32([1, 1, 2, 0.6]), opset=10)
add("Upsample", IMAGE, f32([1, 1, 2, 1.5]), mode="linear", opset=9)
add("Upsample", IMAGE, scales=[1.0, 1.0, 2.0, 1.5], opset=8)
add("GridSample", IMAGE, (1, 2, 1, 2), mode="bilinear", align_corners=1, opset=19)
add("AffineGrid", (1, 2, 3), [1, 1, 2, 3])
add("BlackmanWindow HammingWindow HannWindow", 5)
add("DFT", (1, 4, 1), 6, onesided=1)
add("DFT", (1, 3, 2), inverse=1, onesided=1)
add("STFT", (1, 7, 1), 2, (4,), 4)

for kind, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
    for way, count in (("forward", 1), ("bidirectional", 2)):
        weights = (count, 2 * gates, 4), (count, 2 * gates, 2), (count, 4 * gates)
        rest = Given(i32([2, 1, 2])), (count, 3, 2)
        add(kind, CUBE, *weights, *rest, hidden_size=2, direction=way, outputs=2)
STEEP = {"activations": ["HardSigmoid"], "activation_alpha": [0.3], "activation_beta": [0.4]}
add("RNN", CUBE, (1, 2, 4), (1, 2, 2), hidden_size=2, clip=1.0, **STEEP)

HEADS, TOKENS, ANGLES = (1, 2, 2, 2), (1, 2, 4), (4, 1)
SPLIT = {"q_num_heads": 2, "kv_num_heads": 2}
add("Attention", HEADS, HEADS, HEADS, (2, 4), HEADS, HEADS, outputs=4, softcap=2.0)
add("Attention", TOKENS, TOKENS, TOKENS, is_causal=1, **SPLIT)
add("Attention", HEADS, HEADS, HEADS, Given([[True], [True]]), None, None, Given([1]))
add("LinearAttention", TOKENS, TOKENS, TOKENS, HEADS, TOKENS, (1, 2, 2), outputs=2, **SPLIT)
add("RotaryEmbedding", HEADS, ANGLES, ANGLES, Given([[3, 0]]), interleaved=1)
fused("Attention", TOKENS, (4, 12), (12,), Given(i32([2, 1])), num_heads=2)
fused("Attention", TOKENS, (4, 12), (12,), None, (2, *HEADS), num_heads=2, outputs=2)
fused("MultiHeadAttention", TOKENS, TOKENS, TOKENS, (12,), IDS, num_heads=2, unidirectional=1)
fused("RotaryEmbedding", TOKENS, Given([1]), ANGLES, ANGLES)
CACHED = (1, 1, 2, 2), (1, 1, 2, 2), Given(i32([3])), i32(4), ANGLES, ANGLES
GROUPED = {"num_heads": 2, "kv_num_heads": 1, "do_rotary": 1, "outputs": 3}
fused("GroupQueryAttention", (1, 2, 8), None, None, *CACHED, local_window_size=2, **GROUPED)

STEP, ZERO = f32(0.25), u8(1)
BYTES, PICTURE = Given(counting(u8, 2, 3)), Given(counting(u8, 1, 2, 4, 5))
MATRIX, KERNEL = counting(u8, 3, 6), counting(u8, 2, 1, 2, 3)
add("QuantizeLinear", ROWS, STEP, ZERO)
add("QuantizeLinear", ROWS, PAIR, np.int8([1, -1]), axis=0)
add("DequantizeLinear", BYTES, STEP, ZERO)
add("DequantizeLinear", BYTES, f32([[1, 2], [3, 4]]), block_size=2)
add("DynamicQuantizeLinear", ROWS, outputs=3)
add("MatMulInteger", BYTES, MATRIX, ZERO, ZERO)
add("ConvInteger", PICTURE, KERNEL, ZERO, ZERO, group=2, **WINDOW)
add("QLinearMatMul", BYTES, STEP, ZERO, MATRIX, STEP, ZERO, STEP, ZERO)
add("QLinearConv", PICTURE, STEP, ZERO, KERNEL, PAIR, u8([1, 1]), STEP, ZERO, i32([1, 2]), group=2)
fused("QuantizeLinear", ROWS, STEP, ZERO)
fused("DequantizeLinear", BYTES, STEP, ZERO)
fused("QLinearAdd QLinearMul", BYTES, STEP, ZERO, BYTES, STEP, ZERO, STEP, ZERO)
fused("QLinearLeakyRelu QLinearSigmoid QLinearGlobalAveragePool", PICTURE, STEP, ZERO, STEP, ZERO)
fused("QLinearSoftmax", BYTES, STEP, ZERO, STEP, ZERO)
fused("QLinearAveragePool", PICTURE, STEP, ZERO, STEP, ZERO, channels_last=1, kernel_shape=[2, 2])
fused("QLinearConcat", STEP, ZERO, BYTES, STEP, ZERO, BYTES, STEP, ZERO, axis=0)
fused("QGemm", BYTES, STEP, ZERO, MATRIX, STEP, ZERO, i32([1]), STEP, ZERO)
fused("DynamicQuantizeMatMul", ROWS, MATRIX, STEP, ZERO, (6,))
fused("MatMulIntegerToFloat", BYTES, MATRIX, STEP, STEP, ZERO, ZERO, (6,))
fused("QAttention", Given(counting(u8, 1, 2, 3)), MATRIX, (6,), STEP, STEP, num_heads=1)
PACKED = counting(u8, 2, 1, 8), PAIR, u8([8, 3])
fused("MatMulNBits", (2, 16), *PACKED, K=16, N=2, bits=4, block_size=16)

"""The models and kernels that Tenstorrent has timed under TT-NN, as words for `sim`."""

import json
from pathlib import Path

import numpy as np
import onnx
from support.networks import Network

Row = dict[str, str]
DECODERS = {  # width, width of the MLP, blocks, and whether the embedding gives the logits
    "llama-3.2-1b": (2048, 8192, 16, True),
    "llama-3.1-8b": (4096, 14336, 32, False),
}
OPERATORS = {"layer_norm": "LayerNormalization"}


def save_decoder(name: str, folder: Path) -> Path:
    keys = ("hidden_size", "intermediate_size", "num_hidden_layers", "tie_word_embeddings")
    config = dict(zip(keys, DECODERS[name], strict=True)) | {
        "model_type": "llama",
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "vocab_size": 128256,
        "max_position_embeddings": 131072,
        "torch_dtype": "bfloat16",
    }
    (folder / "config.json").write_text(json.dumps(config))
    return folder / "config.json"


def absent_weights(net: Network, *shape: int) -> str:
    """Timing needs only their shape."""
    tensor = onnx.TensorProto(
        name=f"constant{len(net.constants)}",
        data_type=onnx.TensorProto.FLOAT,
        dims=shape,
        data_location=onnx.TensorProto.EXTERNAL,
    )
    tensor.external_data.add(key="location", value=f"{tensor.name}.bin")
    net.constants.append(tensor)
    return str(tensor.name)


def save_vit(batch: int, folder: Path) -> Path:
    """ViT-Base from its patches on, whose 197 tokens fill seven tiles."""
    tokens, heads, width = 224, 12, 768
    net = Network([batch, tokens, width])

    def dense(x: str, rows: int = width, columns: int = width) -> str:
        product = net.apply("MatMul", x, absent_weights(net, rows, columns))
        return net.apply("Add", product, absent_weights(net, columns))

    def norm(x: str) -> str:
        return net.apply("LayerNormalization", x, *(absent_weights(net, width) for _ in range(2)))

    def by_head(x: str, *order: int) -> str:
        shape = net.constant([batch, tokens, heads, width // heads], "int64")
        return net.apply("Transpose", net.apply("Reshape", dense(x), shape), perm=order)

    x = dense("x")
    for _ in range(12):
        y = norm(x)
        scores = net.apply("MatMul", by_head(y, 0, 2, 1, 3), by_head(y, 0, 2, 3, 1))
        shares = net.apply("Softmax", net.apply("Div", scores, net.constant(8)))
        y = net.apply("MatMul", shares, by_head(y, 0, 2, 1, 3))
        y = net.apply("Transpose", y, perm=(0, 2, 1, 3))
        x = net.apply("Add", x, dense(net.apply("Reshape", y, net.constant(net.shape, "int64"))))
        y = net.apply("Gelu", dense(norm(x), columns=4 * width))
        x = net.apply("Add", x, dense(y, rows=4 * width))
    return net.save(x, folder / "vit.onnx")


def model_words(row: Row, folder: Path) -> list[object]:
    name, sums = row["model"], "--set=matrix.accumulate=bf16"
    if name in DECODERS:
        step = ["--weights=bfp8", "--cache=bfp8", "--prompt=128", "--generate=2"]
        return [save_decoder(name, folder), *step, sums, "--set=matrix.fidelity=HiFi2"]
    numerics = ["--dtype=bfp8", sums, "--set=matrix.fidelity=LoFi"]
    if name == "vit-base":
        return [save_vit(int(row["batch"]), folder), *numerics]
    return [name, f"--dim=batch={row['batch']}", *numerics]


def kernel_words(row: Row, folder: Path) -> list[object]:
    net = Network([int(size) for size in row["shape"].split("x")])
    others = []
    if row["op"] == "layer_norm":
        others = [absent_weights(net, net.shape[-1]) for _ in range(2)]
    elif row["second_shape"]:
        others = [absent_weights(net, *net.shape)]
    elif row["op"] in ("add", "mul"):
        others = [net.constant(np.pi)]
    result = net.apply(OPERATORS.get(row["op"], row["op"].capitalize()), "x", *others)
    return [net.save(result, folder / "kernel.onnx"), "--dtype=bf16"]

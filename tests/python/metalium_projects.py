"""Models to emit for TT-Metalium, and a way to run a project on the mock of tests/metalium/mock."""

import json
import math
import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

MOCK = Path(__file__).resolve().parents[1] / "metalium/mock"


@dataclass
class Case:
    """`nodes` are "OUTPUT = Operator(INPUT, ...)", or that with a dict of attributes."""

    nodes: list
    inputs: dict
    weights: dict = field(default_factory=dict)
    flags: tuple = ()
    chip: str = "wormhole-n150"
    pins: dict | None = None
    tolerance: float = 0.01
    given: dict = field(default_factory=dict)  # inputs that are not random
    outputs: tuple = ("y",)

    def type_of(self, port):
        return self.given[port].dtype if port in self.given else np.dtype("f")

    def model(self):
        random, nodes = np.random.default_rng(1), []
        for node in self.nodes:
            text, attributes = node if isinstance(node, tuple) else (node, {})
            output, operator, *operands = re.findall(r"\w+", text)
            nodes.append(helper.make_node(operator, operands, [output], **attributes))
        weights = [
            numpy_helper.from_array(
                shape
                if isinstance(shape, np.ndarray)
                else (random.normal(size=shape) / np.sqrt(shape[0] if shape[1:] else 1)).astype(
                    "f"
                ),
                name,
            )
            for name, shape in self.weights.items()
        ]
        ports = [
            helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(self.type_of(n)), s)
            for n, s in self.inputs.items()
        ]
        results = [helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in self.outputs]
        graph = helper.make_graph(nodes, "case", ports, results, weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)

    def arguments(self, folder, model=None):
        folder.mkdir(exist_ok=True)
        onnx.save(model or self.model(), folder / "model.onnx")
        flags = [*self.flags, "--emit", "metalium", "--out", folder / "project"]
        for name, value in self.given.items():
            np.save(folder / f"{name}.npy", value)
            flags += ["--input", f"{name}={folder / name}.npy"]
        if self.pins:
            (folder / "pins.yaml").write_text(
                json.dumps({"version": 1, "layers": {"*": self.pins}})
            )
            flags += ["--mapping", folder / "pins.yaml"]
        return ["compile", folder / "model.onnx", "--chip", self.chip, *flags]


def matmul(split, shape=(200, 150, 170), **options):
    m, k, n = shape
    pins = {"grid": [3, 2], "split": split, "block": {"m": 64, "k": 64, "n": 32}}
    return Case(
        ["y = MatMul(a, b)"],
        {"a": [m, k], "b": [k, n]},
        pins=pins | options.pop("pins", {}),
        **options,
    )


def heads(name, order):
    return [
        f"{name}_all = MatMul(x, w{name})",
        f"{name}_cut = Reshape({name}_all, split)",
        (f"{name} = Transpose({name}_cut)", {"perm": order}),
    ]


def encoder(tokens, **options):
    nodes = [
        *heads("q", [0, 2, 1, 3]),
        *heads("k", [0, 2, 3, 1]),
        *heads("v", [0, 2, 1, 3]),
        "scores = MatMul(q, k)",
        "scaled = Mul(scores, eighth)",
        "shares = Softmax(scaled)",
        "mixed = MatMul(shares, v)",
        ("turned = Transpose(mixed)", {"perm": [0, 2, 1, 3]}),
        "joined = Reshape(turned, whole)",
        "sum = Add(joined, x)",
        "normal = LayerNormalization(sum, scale, shift)",
        "wide = MatMul(normal, up)",
        "bent = Gelu(wide)",
        "y = MatMul(bent, down)",
    ]
    weights = {f"w{name}": [128, 128] for name in "qkv"} | {
        "split": np.array([1, tokens, 2, 64]),
        "whole": np.array([1, tokens, 128]),
        "eighth": np.array(0.125, "f"),
        "scale": [128],
        "shift": [128],
        "up": [128, 160],
        "down": [160, 128],
    }
    return Case(nodes, {"x": [1, tokens, 128]}, weights, **options)


BLACKHOLE = "blackhole-p150"
BF16_SUMS = ("--set", "matrix.accumulate=bf16")
PERCEPTRON = (
    [
        ("h = Gemm(x, w, b)", {"transB": 1}),
        "g = Sigmoid(h)",
        "m = MatMul(g, v)",
        "r = Add(m, x)",
        "n = LayerNormalization(r, s, t)",
        "y = Softmax(n)",
    ],
    {"x": [100, 72]},
    {"w": [90, 72], "b": [90], "v": [90, 72], "s": [72], "t": [72]},
)
FUNCTIONS = [
    "a = Abs(x)",
    "b = Sqrt(a)",
    "c = Tanh(z)",
    "d = Less(x, z)",
    "e = Where(d, b, c)",
    "f = Exp(c)",
    "g = Div(e, f)",
    "h = Log(f)",
    "i = Min(g, h)",
    "j = Relu(x)",
    "k = Sub(j, i)",
    "l = Floor(z)",
    "m = Neg(l)",
    "n = Pow(f, c)",
    "o = Max(m, n)",
    "p = Mul(k, column)",
    "q = Sign(x)",
    "r = Ceil(x)",
    "s = GreaterOrEqual(q, r)",
    "t = Where(s, o, q)",
    "y = Add(p, t)",
]

BF16 = ("--dtype", "bf16")
SMALL_L1 = ("--set", "scratchpad.size=160 KiB")
SAME = {"pads": [1] * 4}
RESIDUAL = (
    [
        ("a = Conv(x, stem)", {"pads": [3] * 4, "strides": [2, 2]}),
        ("p = MaxPool(a)", {"kernel_shape": [3, 3], "strides": [2, 2]} | SAME),
        ("c = Conv(p, w, b)", SAME),
        "r = Add(c, p)",
        "s = Relu(r)",
        "y = GlobalAveragePool(s)",
    ],
    {"x": [1, 3, 28, 28]},
    {"stem": [32, 3, 7, 7], "w": [32, 32, 3, 3], "b": [32]},
)
DEPTHWISE = (
    [
        "a = Conv(x, u)",
        "r = Relu(a)",
        ("d = Conv(r, w)", {"group": 40} | SAME),
        ("y = AveragePool(d)", {"kernel_shape": [2, 2], "strides": [2, 2]}),
    ],
    {"x": [2, 6, 10, 12]},
    {"u": [40, 6, 1, 1], "w": [40, 1, 3, 3]},
)
EMBEDDING = (
    [
        "e = Gather(table, ids)",
        ("kept = Cast(mask)", {"to": TensorProto.FLOAT}),
        "y = Mul(e, kept)",
    ],
    {"ids": [2, 21], "mask": [2, 21, 1]},
    {"table": [300, 72]},
)
TOKENS = {
    "ids": np.random.default_rng(3).integers(-300, 300, (2, 21)),
    "mask": np.arange(42).reshape(2, 21, 1) % 3,
}
TRANSPOSES = (
    [("t = Transpose(x)", {"perm": [0, 2, 1]}), "s = Add(t, z)", "y = Transpose(s)"],
    {"x": [2, 64, 70], "z": [70, 64]},
)


def attention(queries, keys, causal=False, **options):
    nodes = ["s = MatMul(q, k)", "m = Add(s, mask)", "p = Softmax(m)", "y = MatMul(p, v)"]
    mask = np.triu(np.full((queries, keys), -np.inf, "f"), 1) if causal else np.array(0.5, "f")
    inputs = {"q": [2, queries, 32], "k": [2, 32, keys], "v": [2, keys, 32]}
    return Case(nodes, inputs, {"mask": mask}, **options)


def vit_block(side, width, **options):
    """Patches of 16 by 16, a class token, and one block with heads of 64."""
    tokens = (side // 16) ** 2 + 1
    nodes = [
        ("patches = Conv(image, embed)", {"strides": [16, 16]}),
        "flat = Reshape(patches, planes)",
        ("rows = Transpose(flat)", {"perm": [0, 2, 1]}),
        ("all = Concat(first, rows)", {"axis": 1}),
        "placed = Add(all, places)",
        "x = LayerNormalization(placed, scale, shift)",
        *encoder(tokens).nodes[:-5],
        "out = MatMul(joined, wo)",
        "sum = Add(out, placed)",
        *encoder(tokens).nodes[-4:-1],
        "narrow = MatMul(bent, down)",
        "y = Add(narrow, sum)",
    ]
    weights = encoder(tokens).weights | {f"w{name}": [width, width] for name in "qkvo"}
    weights |= {
        "embed": [width, 3, 16, 16],
        "planes": np.array([1, width, -1]),
        "first": [1, 1, width],
        "places": [1, tokens, width],
        "split": np.array([1, tokens, -1, 64]),
        "whole": np.array([1, tokens, width]),
        "scale": [width],
        "shift": [width],
        "up": [width, 4 * width],
        "down": [4 * width, width],
    }
    return Case(nodes, {"image": [1, 3, side, side]}, weights, **options)


CASES = {
    "reuse": matmul("reuse"),
    "multicast-a": matmul("multicast-a", (64, 150, 400), chip=BLACKHOLE),
    "multicast-b": matmul("multicast-b", (400, 150, 64), flags=("--dtype", "bfp8"), tolerance=0.04),
    "direct": matmul("multicast-2d-direct", flags=("--dtype", "bf16", *BF16_SUMS), tolerance=0.03),
    "relay": matmul("multicast-2d-relay", (128, 100, 600), chip=BLACKHOLE, pins={"grid": [10, 2]}),
    "resident": matmul("multicast-2d", pins={"resident": ["a", "c"]}),
    "senders in turn": matmul("multicast-2d", (128, 192, 96), pins={"resident": ["a"]}),
    "bfp4": matmul("multicast-2d", flags=("--dtype", "bfp4"), tolerance=0.4),
    "perceptron": Case(*PERCEPTRON),
    "unfused": Case(*PERCEPTRON, flags=("--fusion", "none"), chip=BLACKHOLE),
    "functions": Case(FUNCTIONS, {"x": [3, 20, 50], "z": [20, 50]}, {"column": [3, 20, 1]}),
    "list": Case(["h = Mul(x, x)", "y = Add(h, w)"], {"x": [3000]}, {"w": [1]}),
    "columns": Case(
        [("s = Softmax(x)", {"axis": 0}), "y = ReduceMin(s, last)"],
        {"x": [40, 70]},
        {"last": np.array([1])},
        flags=("--set", "matrix.fidelity=LoFi"),
    ),
    "long rows": Case(
        ["y = Softmax(x)"], {"x": [2, 24000]}, flags=("--dtype", "bf16"), tolerance=0.02
    ),
    "total": Case(["y = ReduceSum(x)"], {"x": [50, 70]}, tolerance=0.02),
    "encoder": encoder(64, flags=("--dtype", "bf16"), tolerance=0.04),
    "ragged encoder": encoder(40, chip=BLACKHOLE),
    "residual block": Case(*RESIDUAL, flags=BF16, tolerance=0.03),
    "depthwise": Case(*DEPTHWISE, chip=BLACKHOLE),
    "embedding": Case(*EMBEDDING, given=TOKENS, flags=BF16, chip=BLACKHOLE, tolerance=0.03),
    "transposes": Case(*TRANSPOSES, flags=BF16, tolerance=0.02),
    "ViT block": vit_block(48, 128, flags=BF16, tolerance=0.05),
    "split sum": Case(["y = MatMul(a, b)"], {"a": [8, 8200], "b": [8200, 40]}),
    "online softmax": attention(40, 9000, flags=BF16, tolerance=0.04),
    "causal": attention(330, 330, causal=True, flags=SMALL_L1 + BF16_SUMS, tolerance=0.03),
}


# Each function, its exact value, and its largest relative error.
ELEMENTWISE = {
    "Neg(x)": (lambda x, z: -x, 0),
    "Sign(x)": (lambda x, z: np.sign(x), 0),
    "Floor(x)": (lambda x, z: np.floor(x), 0),
    "Ceil(x)": (lambda x, z: np.ceil(x), 0),
    "Max(x, z)": (np.maximum, 0),
    "Relu(x)": (lambda x, z: np.maximum(x, 0), 0),
    "Min(x, z)": (np.minimum, 0),
    "Less(x, z)": (np.less, 0),
    "LessOrEqual(x, z)": (np.less_equal, 0),
    "Equal(x, z)": (np.equal, 0),
    "Div(x, z)": (np.divide, 3e-7),
    "Sqrt(x)": (lambda x, z: np.sqrt(x), 2e-7),
    "Exp(x)": (lambda x, z: np.exp(x), 2e-7),
    "Elu(x)": (lambda x, z: np.where(x > 0, x, np.expm1(x)), 5e-7),
    "Log(x)": (lambda x, z: np.log(x), 3e-7),
    "Softplus(x)": (lambda x, z: np.logaddexp(x, 0), 5e-7),
    "Sigmoid(x)": (lambda x, z: 1 / (1 + np.exp(-x)), 4e-7),
    "Tanh(x)": (lambda x, z: np.tanh(x), 5e-7),
    "Erf(x)": (lambda x, z: np.vectorize(math.erf)(x), 5e-7),
    "Pow(x, z)": (np.power, 2e-5),
}
IN_A_STAGE = 5


def elementwise(**options):
    """Each function of every pair of edges and of random numbers, as one plane of an output."""
    sizes = [0, 1e-30, 0.5, 1, 2, 3, 30, 88.5, 200, 2**31 + 256, 3e38, np.inf, np.nan]
    edges = np.array([*sizes, *np.negative(sizes)])
    random = np.random.default_rng(2)
    wide = random.choice([-1, 1], (2, 450)) * 10 ** random.uniform(-30, 38, (2, 450))
    pairs = np.reshape(np.meshgrid(edges, edges), (2, -1))
    near = [random.uniform(-reach, reach, (2, 461)) for reach in (2, 20)]
    x, z = np.hstack([pairs, wide, *near]).astype("f")
    planes = np.broadcast_arrays(x, z, np.arange(IN_A_STAGE, dtype="f")[:, None])
    nodes, given, results = [], {}, {}
    for i, call in enumerate(ELEMENTWISE):
        stage, plane = divmod(i, IN_A_STAGE)
        given |= {
            f"{name}{stage}": v.reshape(-1, 64) for name, v in zip("xzp", planes, strict=True)
        }
        own = re.sub(r"\b[xz]\b", rf"\g<0>{stage}", call)
        nodes += [f"f{i} = {own}", (f"g{i} = Cast(f{i})", {"to": TensorProto.FLOAT})]
        nodes += [f"is{i} = Equal(p{stage}, n{plane})"]
        nodes += [f"y{i} = Where(is{i}, g{i}, {results.get(stage, 'n0')})"]
        results[stage] = f"y{i}"
    inputs = {name: value.shape for name, value in given.items()}
    numbers = {f"n{i}": np.array(i, "f") for i in range(IN_A_STAGE)}
    return Case(nodes, inputs, numbers, given=given, outputs=(*results.values(),), **options)


def longest_formula():
    """Many ragged operands and every long function in one kernel, to strain its memories."""
    kinds = ["Erf", "Tanh", "Sigmoid", "Exp", "Floor", "Sign", "Ceil", "Neg"]
    nodes = ["a = Abs(x)", "b = Sqrt(a)", "c = Pow(b, a)", "d = Log(c)", "s0 = Div(d, c)"]
    for i in range(14):
        nodes += [f"f{i} = Max(s{i}, x{i})", f"s{i + 1} = {kinds[i % len(kinds)]}(f{i})"]
    nodes += ["n = Add(s14, x)", "y = Softmax(n)"]
    inputs = {f"x{i}": [(3, 40, 70), (3, 40, 1), (3, 1, 70)][i % 3] for i in range(14)}
    return Case(nodes, {"x": (3, 40, 70), **inputs})


def normalised_often(times):
    """One formula, whose every pass computes again all that went before."""
    nodes = ["s0 = Sum(x0, x1, x2, x3, x4, x5)"]
    for i in range(times):
        nodes += [f"m{i} = ReduceMax(s{i}, last)", f"d{i} = Sub(s{i}, m{i})"]
        nodes += [f"t{i} = Tanh(d{i})", f"s{i + 1} = Add(t{i}, x{i % 6})"]
    inputs = {f"x{i}": (40, 70) for i in range(6)}
    return Case(nodes, inputs, {"last": np.array([1])}, outputs=(f"s{times}",))


@np.errstate(all="ignore")
def assert_elementwise(case, project):
    for i, (call, (function, error)) in enumerate(ELEMENTWISE.items()):
        stage, plane = divmod(i, IN_A_STAGE)
        x, z = (case.given[f"{n}0"].reshape(IN_A_STAGE, -1)[0].astype(float) for n in "xz")
        got = np.fromfile(project / f"data/output_{stage}.f32", "f").reshape(IN_A_STAGE, -1)[plane]
        exact = function(x, z).astype(float)
        exact = np.where(np.isinf(exact.astype("f")), exact * np.inf, exact)
        np.testing.assert_allclose(got, exact, error, np.finfo("f").tiny, err_msg=call)


def compile_cpp(*arguments):
    done = subprocess.run(
        ["g++", "-std=c++20", *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


class Mock:
    """The mock and the host program, which is the same in every project, are built once."""

    def __init__(self, folder, project):
        self.folder = folder
        for source in project.glob("*/metalium.hpp"):
            for header in re.findall(
                r'#include [<"]((?:tt-metalium|compute_kernel|dataflow|sfpi).*)[>"]',
                source.read_text(),
            ):
                api = "host_api.hpp" if header.startswith("tt-metalium") else "kernel_api.hpp"
                (folder / header).parent.mkdir(parents=True, exist_ok=True)
                (folder / header).write_text(f'#include "{MOCK / api}"\n')
        sources = [project / "host/main.cpp", *sorted(MOCK.glob("*.cpp"))]
        (folder / "mock.cpp").write_text("".join(f'#include "{source}"\n' for source in sources))
        compile_cpp(
            "-Wall",
            "-Wextra",
            "-Werror",
            "-I",
            folder,
            "-c",
            folder / "mock.cpp",
            "-o",
            folder / "mock.o",
        )

    def run(self, project, chip):
        launches = json.loads((project / "launches.json").read_text())["launches"]
        lines = [
            f'#include "{name}"'
            for name in ("kernels/pieces.hpp", "kernels/compute.hpp", "host/model.cpp")
        ]
        entries = []
        for i, launch in enumerate({each["source"]: each for each in launches}.values()):
            lines.append(
                f'#define kernel_main kernel{i}\n#include "{launch["source"]}"\n#undef kernel_main'
            )
            inner = "compute::" if launch["engine"] == "compute" else ""
            entries.append(f'{{"{launch["source"]}", {inner}kernel{i}}}')
        lines.append(
            f"const mock::KernelEntry mock::kernel_entries[] = {{{', '.join(entries)}, {{}}}};"
        )
        (project / "all.cpp").write_text("\n".join(lines) + "\n")
        compile_cpp(
            "-Wall",
            "-Werror",
            "-I",
            self.folder,
            project / "all.cpp",
            self.folder / "mock.o",
            "-o",
            project / "mocked",
        )
        environment = os.environ | ({"MOCK_BLACKHOLE": "1"} if "blackhole" in chip else {})
        return subprocess.run(
            [project / "mocked", project],
            capture_output=True,
            text=True,
            errors="replace",
            env=environment,
            timeout=1200,
        )

"""Simulated times on a TPU v6e, an A100 and an H100 against measured ones.

The folder has gpu.csv, tpu_v6e_gemm.csv and tpu_v6e_language.csv; docs/accuracy.md has the sources.
"""

import argparse
import csv
import json
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import onnx
import onnx.parser

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

from support.commands import ROOT, report

Row = dict[str, str]
KINDS = {
    "gemm": "products",
    "prefill_attention": "attention of prompts",
    "decode_attention": "attention of steps",
    "all_reduce": "all-reduce",
    "prefill": "Qwen3-8B's prompts",
    "decode": "Qwen3-8B's steps",
}
QWEN3_8B = {
    "model_type": "qwen3",
    "hidden_size": 4096,
    "intermediate_size": 12288,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 151936,
    "max_position_embeddings": 131072,
    "tie_word_embeddings": False,
    "torch_dtype": "bfloat16",
}


def read(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def measurements(folder: Path) -> Iterator[tuple[str, str, float, Row]]:
    """The chip, the kind of work, its seconds and its sizes."""
    for row in read(folder / "tpu_v6e_gemm.csv"):
        yield "tpu-v6e", "gemm", 1e-6 * float(row.pop("measured_us")), row
    for row in read(folder / "tpu_v6e_language.csv"):
        yield "tpu-v6e", row.pop("phase"), 1e-3 * float(row.pop("device_ms")), row
    for row in read(folder / "gpu.csv"):
        yield row.pop("gpu"), row.pop("op"), 1e-6 * float(row.pop("measured_us")), row


def attention(row: Row, is_causal: bool) -> onnx.ModelProto:
    queries = "float[{batch},{heads},{q_len},{head_dim}]".format(**row)
    keys = "float[{batch},{kv_heads},{kv_len},{head_dim}]".format(**row)
    return onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : 23]> g ({queries} q, {keys} k, {keys} v)'
        f" => (float[] y) {{ y = Attention<is_causal = {int(is_causal)}>(q, k, v) }}"
    )


def simulate(kind: str, row: Row, flags: list[str], folder: Path) -> float:
    figure = "seconds"
    if kind == "gemm":
        words = ["gemm:{m}x{k}x{n}".format(**row), "--dtype=bf16"]
    elif kind == "all_reduce":
        words = [f"all-reduce:{row['elements']}", f"--chips={row['gpus']}", "--dtype=bf16"]
    elif kind.endswith("attention"):
        onnx.save(attention(row, kind == "prefill_attention"), folder / "model.onnx")
        words = ["model.onnx", "--dtype=bf16"]
    else:
        (folder / "config.json").write_text(json.dumps(QWEN3_8B))
        figure, tokens = ("first_token_seconds", 1) if kind == "prefill" else ("token_seconds", 2)
        words = ["config.json", f"--prompt={row['tokens']}", f"--batch={row['batch']}"]
        words.append(f"--generate={tokens}")
    return float(report("sim", *words, *flags, "--fusion=vendor", folder=folder)[figure])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT.parent / "shared/reference/silicon")
    parser.add_argument("--rows", action="store_true", help="print every case")
    parser.add_argument("--only", default="", help="the cases whose 'CHIP KIND' holds this")
    parser.add_argument("--set", action="append", default=[], help="a key of the chips")
    options = parser.parse_args()
    if not (options.folder / "gpu.csv").exists():
        print("skipped: the measurements are not there; give their --folder")
        return
    errors: dict[tuple[str, str], list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for chip, kind, measured, row in measurements(options.folder):
            if options.only not in f"{chip} {kind}":
                continue
            flags = [f"--chip={chip}", *(f"--set={setting}" for setting in options.set)]
            error = simulate(kind, row, flags, Path(folder)) / measured - 1
            errors[chip, kind].append(error)
            if options.rows:
                print(chip, kind, *filter(None, row.values()), f"{error:+.1%}", flush=True)
    print("| chip | work | cases | mean | median | lowest | highest |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for (chip, kind), signed in errors.items():
        sizes = [abs(error) for error in signed]
        print(
            f"| `{chip}` | {KINDS[kind]} | {len(sizes)} | {statistics.mean(sizes):.1%}"
            f" | {statistics.median(sizes):.1%} | {min(signed):+.1%} | {max(signed):+.1%} |"
        )


if __name__ == "__main__":
    main()

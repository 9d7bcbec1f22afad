"""Compiling and simulating models on meshes, beside one ResNet-50 inference."""

import json
import tempfile
from pathlib import Path

from sim_speed import inference_times, show
from support.commands import PROGRAM, command_times, peak_bytes
from support.networks import save_bert_block, save_resnet50

WORMHOLE, BLACKHOLE = ("--chip", "wormhole-n150"), ("--chip", "blackhole-p150")
LLAMA_8B = {
    "model_type": "llama",
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "max_position_embeddings": 131072,
}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        llama = folder / "config.json"
        llama.write_text(json.dumps(LLAMA_8B))
        tokens = ("--weights", "bfp8", "--prompt", 32768, "--generate", 128)
        jobs: list[tuple[str, int, tuple[object, ...]]] = [
            ("BERT block on wormhole-n150", 5, (save_bert_block(folder), *WORMHOLE)),
            ("ResNet-50 on wormhole-n150", 1, ("resnet50", *WORMHOLE)),
            (
                "ResNet-50 at batch 32 on blackhole-p150",
                10,
                ("resnet50", "--dim", "batch=32", "--dtype", "bf16", *BLACKHOLE),
            ),
            (
                "Training ResNet-18 at batch 32 on wormhole-n150",
                10,
                ("resnet18", "--dim", "batch=32", "--train", *WORMHOLE),
            ),
            ("Llama 8B, 32768 + 128 tokens on blackhole-p150", 10, (llama, *tokens, *BLACKHOLE)),
        ]
        peer = inference_times(save_resnet50(folder))
        for job, target, words in jobs:
            command = (PROGRAM, "sim", *words, "--threads")
            one, two = (command_times(*command, threads, repeats=1) for threads in (1, 2))
            show(f"{job}, sim against ResNet-50", one, peer, target)
            print(f"  on two threads: {one.wall / two.wall:.2f}x as fast")
            print(f"  peak memory: {peak_bytes(*command, 1) / 1e6:.1f} MB (target under 200 MB)")


if __name__ == "__main__":
    main()

"""Published models as ONNX files, downloaded or exported once and kept in the user's cache.

Run as a script, it prepares them all and prints their paths.
"""

import os
import shutil
import sys
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tilewright" / "models"


def download_minilm(path):
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)


def export(network, example, path, **options):
    import torch

    class Logits(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.network = network

        def forward(self, *values):
            return self.network(**dict(zip(example, values, strict=True))).logits

    torch.onnx.export(
        Logits().eval(),
        tuple(example.values()),
        path,
        input_names=list(example),
        output_names=["logits"],
        verbose=False,
        **options,
    )


def export_classifier(repository, path, **options):
    import torch
    from transformers import AutoModelForImageClassification

    network = AutoModelForImageClassification.from_pretrained(repository)
    export(network, {"pixel_values": torch.zeros(1, 3, 224, 224)}, path, **options)


def export_resnet50(path):
    export_classifier("microsoft/resnet-50", path, external_data=False)


def export_vit(path):
    export_classifier("google/vit-base-patch16-224", path, external_data=True)


def export_distilgpt2(path):
    import torch
    from transformers import AutoModelForCausalLM

    network = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", use_cache=False)
    tokens = torch.arange(32).reshape(1, 32)
    example = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
    export(network, example, path, external_data=True)


RECIPES = {
    "minilm": download_minilm,
    "resnet50": export_resnet50,
    "vit": export_vit,
    "distilgpt2": export_distilgpt2,
}


def model_path(name):
    """A model appears by one rename of its folder, so an interrupted export is never used."""
    folder = CACHE / name
    if not folder.exists():
        unfinished = CACHE / f"{name}.part"
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        RECIPES[name](unfinished / "model.onnx")
        unfinished.rename(folder)
    return folder / "model.onnx"


if __name__ == "__main__":
    for wanted in sys.argv[1:] or RECIPES:
        print(model_path(wanted), flush=True)

"""Published models as ONNX files, downloaded or exported once and kept in the user's cache.

Run as a script, it prepares them all and prints their paths.
"""

import os
import shutil
import sys
from functools import partial
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tilewright" / "models"


def download(repository, file, path):
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download(repository, file), path)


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


def export_detr(path):
    import torch
    from transformers import DetrForObjectDetection

    network = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    export(network, {"pixel_values": torch.zeros(1, 3, 160, 192)}, path, external_data=False)


def export_wav2vec2(path):
    import torch
    from transformers import Wav2Vec2ForCTC

    network = Wav2Vec2ForCTC.from_pretrained("facebook/wav2vec2-base-960h")
    export(network, {"input_values": torch.zeros(1, 16000)}, path, external_data=False)


def export_whisper(path):
    import torch
    from transformers import WhisperForConditionalGeneration

    network = WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    network.config.use_cache = False
    example = {
        "input_features": torch.zeros(1, 80, 3000),
        "decoder_input_ids": torch.arange(8).reshape(1, 8),
    }
    export(network, example, path, external_data=False)


def export_ssdlite(path):
    """With seeded weights. One pass in training mode sets the statistics, so that scores differ."""
    import torch
    from torchvision.models.detection import ssdlite320_mobilenet_v3_large

    torch.manual_seed(0)
    network = ssdlite320_mobilenet_v3_large(weights=None, weights_backbone=None)
    images = torch.rand(4, 3, 320, 320)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        network.train().head(list(network.backbone(images * 2 - 1).values()))
    torch.onnx.export(
        *(network.eval(), (images[:1],), path),
        input_names=["images"],
        output_names=["boxes", "scores", "labels"],
        dynamo=False,
    )


RECIPES = {
    "minilm": partial(download, "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "resnet50": export_resnet50,
    "vit": export_vit,
    "distilgpt2": export_distilgpt2,
    "piper": partial(
        download, "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    ),
    "kokoro": partial(download, "onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
    "ssdlite": export_ssdlite,
    "detr": export_detr,
    "wav2vec2": export_wav2vec2,
    "whisper": export_whisper,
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

"""Vision networks with random weights, as PyTorch exports them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torchvision import models


def unit(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.SiLU())


class CrossStage(nn.Module):
    """Half of the channels go through residual pairs, and every step is kept."""

    def __init__(self, inputs: int, outputs: int, depth: int) -> None:
        super().__init__()
        half = outputs // 2
        self.enter = unit(inputs, outputs)
        self.pairs = nn.ModuleList(
            nn.Sequential(unit(half, half, 3), unit(half, half, 3)) for _ in range(depth)
        )
        self.leave = unit((2 + depth) * half, outputs)

    def forward(self, x: Tensor) -> Any:
        steps = list(self.enter(x).chunk(2, 1))
        for pair in self.pairs:
            steps.append(steps[-1] + pair(steps[-1]))
        return self.leave(torch.cat(steps, 1))


class Pyramid(nn.Module):
    """Three max pools in a row, side by side with their input."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.enter, self.leave = unit(channels, channels // 2), unit(2 * channels, channels)

    def forward(self, x: Tensor) -> Any:
        steps = [self.enter(x)]
        for _ in range(3):
            steps.append(nn.functional.max_pool2d(steps[-1], 5, 1, 2))
        return self.leave(torch.cat(steps, 1))


class Detector(nn.Module):
    """The shape of the smallest YOLOv8: a backbone, a neck that goes up and down, three heads."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = unit(3, 16, 3, 2)
        self.backbone = nn.ModuleList(
            nn.Sequential(unit(width // 2, width, 3, 2), CrossStage(width, width, depth))
            for width, depth in ((32, 1), (64, 2), (128, 2), (256, 1))
        )
        self.pyramid = Pyramid(256)
        self.up = nn.ModuleList(CrossStage(3 * width, width, 1) for width in (128, 64))
        self.shrink = nn.ModuleList(unit(width, width, 3, 2) for width in (64, 128))
        self.down = nn.ModuleList(CrossStage(3 * width, 2 * width, 1) for width in (64, 128))
        self.heads = nn.ModuleList(
            nn.Sequential(unit(width, 80, 3), unit(80, 80, 3), nn.Conv2d(80, 84, 1))
            for width in (64, 128, 256)
        )

    def forward(self, image: Tensor) -> Tensor:
        x, levels = self.stem(image), []
        for block in self.backbone:
            x = block(x)
            levels.append(x)
        rising = [self.pyramid(x)]
        for block, beside in zip(self.up, (levels[2], levels[1]), strict=True):
            doubled = nn.functional.interpolate(rising[-1], scale_factor=2)
            rising.append(block(torch.cat([doubled, beside], 1)))
        falling = [rising.pop()]
        for shrink, block in zip(self.shrink, self.down, strict=True):
            falling.append(block(torch.cat([shrink(falling[-1]), rising.pop()], 1)))
        cells = [head(level).flatten(2) for head, level in zip(self.heads, falling, strict=True)]
        boxes, classes = torch.cat(cells, 2).split([4, 80], 1)
        return torch.cat([boxes, classes.sigmoid()], 1)


def two_convolutions(inputs: int, outputs: int) -> nn.Module:
    layers: list[nn.Module] = []
    for width in (inputs, outputs):
        layers += [nn.Conv2d(width, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """Four halvings, and transposed convolutions on the way back."""

    def __init__(self) -> None:
        super().__init__()
        widths = (32, 64, 128, 256)
        self.first = two_convolutions(3, widths[0])
        self.down = nn.ModuleList(two_convolutions(width, 2 * width) for width in widths)
        self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * w, w, 2, 2) for w in widths[::-1])
        self.up = nn.ModuleList(two_convolutions(2 * width, width) for width in widths[::-1])
        self.last = nn.Conv2d(widths[0], 2, 1)

    def forward(self, image: Tensor) -> Any:
        x, skips = self.first(image), []
        for block in self.down:
            skips.append(x)
            x = block(nn.functional.max_pool2d(x, 2))
        for grow, block in zip(self.grow, self.up, strict=True):
            x = block(torch.cat([skips.pop(), grow(x)], 1))
        return self.last(x)


# Each with the side of its square image.
NETWORKS: dict[str, tuple[Callable[[], nn.Module], int]] = {
    "mobilenet-v3": (models.mobilenet_v3_large, 224),
    "efficientnet-b0": (models.efficientnet_b0, 224),
    "detector": (Detector, 640),
    "u-net": (UNet, 256),
    "vit-b-16": (models.vit_b_16, 224),
}


def export(name: str, path: Path) -> None:
    make, side = NETWORKS[name]
    torch.manual_seed(0)
    network = make().eval()
    # The exporter would store equal tensors once, and drop the biases that start at zero.
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.01 * torch.randn_like(parameter)
    image = torch.zeros(1, 3, side, side)
    torch.onnx.export(network, (image,), path, input_names=["image"], verbose=False)

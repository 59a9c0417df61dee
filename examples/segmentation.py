"""Trains a small segmentation network twice, and shows that the weights come out identical."""

import os
import statistics
import time
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import tvresize_torch as tvr

Interpolate = Callable[..., Tensor]
CLASSES = 3  # background, disc and square
STEPS = 80


def block(inputs: int, outputs: int, stride: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Segmenter(nn.Module):
    """Three strided stages, a feature pyramid back up, and logits enlarged to the image."""

    def __init__(self, interpolate: Interpolate, width: int) -> None:
        super().__init__()
        self.interpolate = interpolate
        self.stages = nn.ModuleList(block(inputs, width, 2) for inputs in (3, width, width))
        self.head = nn.Conv2d(width, CLASSES, 1)

    def forward(self, image: Tensor) -> Tensor:
        levels = [image]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        features = levels.pop()
        for finer in reversed(levels[1:]):
            features = finer + self.interpolate(features, finer.shape[2:], mode="bilinear")
        return self.interpolate(self.head(features), image.shape[2:], mode="bilinear")


def scenes(count: int, side: int, device: str) -> tuple[Tensor, Tensor]:
    """A reddish disc and a greenish square under heavy noise, and each pixel's class."""
    axis = torch.linspace(0, 1, side, device=device)
    grid = torch.stack(torch.meshgrid(axis, axis, indexing="ij"))
    disc, square = grid - torch.rand(2, count, 2, 1, 1, device=device)
    in_disc, in_square = disc.square().sum(1) < 0.09, square.abs().amax(1) < 0.25
    labels = torch.where(in_disc, 1, 2 * in_square)
    colours = torch.stack([labels == 1, labels == 2, labels == 0], dim=1)
    return colours + torch.randn(colours.shape, device=device), labels


def train(interpolate: Interpolate, device: str) -> tuple[Tensor, float, float]:
    """The final weights, the pixel accuracy on new scenes, and the median milliseconds a step."""
    count, side, width = (16, 256, 64) if device == "cuda" else (4, 64, 16)
    torch.manual_seed(0)
    model = Segmenter(interpolate, width).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    classes = torch.arange(CLASSES, device=device).view(-1, 1, 1)
    times = []
    for _ in range(STEPS):
        images, labels = scenes(count, side, device)
        # As probabilities: for class numbers, the GPU's loss is not deterministic.
        target = (labels[:, None] == classes).float()
        start = clock(device)
        optimizer.zero_grad()
        F.cross_entropy(model(images), target).backward()
        optimizer.step()
        times.append(clock(device) - start)
    images, labels = scenes(count, side, device)
    accuracy = (model.eval()(images).argmax(1) == labels).float().mean().item()
    return nn.utils.parameters_to_vector(model.parameters()), accuracy, statistics.median(times)


def clock(device: str) -> float:
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() * 1e3


def main() -> None:
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # older torch demands it
    torch.use_deterministic_algorithms(True)
    device = "cuda" if torch.cuda.is_available() and tvr.capi.cuda_architectures() else "cpu"
    print(f"{STEPS} steps on {device}, with deterministic algorithms")
    weights = []
    for name, interpolate in [
        ("tvr.interpolate", tvr.interpolate),
        ("tvr.interpolate again", tvr.interpolate),
        ("F.interpolate", F.interpolate),
    ]:
        final, accuracy, step = train(interpolate, device)
        weights.append(final)
        print(f"  {name:<22}{step:7.2f} ms a step, pixel accuracy {accuracy:.1%}")
    if not torch.equal(weights[0], weights[1]):
        raise SystemExit("the two runs with tvr.interpolate gave different weights")
    print("the two runs with tvr.interpolate gave identical weights")


if __name__ == "__main__":
    main()

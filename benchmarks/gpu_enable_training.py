"""A training step of DeepLabV3-MobileNetV3 with `enable` and without: 16x3x512x512, bfloat16."""

from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torchvision.models.segmentation import deeplabv3_mobilenet_v3_large

from . import switched
from .measure import Call, Row


def step(compiled: bool) -> Call:
    model = deeplabv3_mobilenet_v3_large(weights_backbone=None, num_classes=21).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    forward = torch.compile(model) if compiled else model
    images = torch.rand(16, 3, 512, 512, device="cuda")
    labels = torch.randint(21, (16, 512, 512), device="cuda")

    def call() -> None:
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            loss = F.cross_entropy(forward(images)["out"], labels)
        loss.backward()
        optimizer.step()

    return call


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    for name in filter(wanted, ["eager", "compiled"]):
        call = step(name == "compiled")
        yield switched.row(name, call, 3, torch.cuda.synchronize, least_repeats=5)

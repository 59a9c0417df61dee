"""Training steps at small batches with `enable` and without: 3x512x512 images, bfloat16."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.models.segmentation import lraspp_mobilenet_v3_large

from . import switched
from .measure import Call, Row

CLASSES = 21

# A model, and its loss for images and labels.
Trainee = tuple[nn.Module, Callable[[Tensor, Tensor], Any]]


def lraspp() -> Trainee:
    model = lraspp_mobilenet_v3_large(weights_backbone=None, num_classes=CLASSES)
    return model, lambda images, labels: F.cross_entropy(model(images)["out"], labels)


def fpn() -> Trainee:
    """ResNet-50's pyramid, as in Mask R-CNN. The loss stands for a detector's heads."""
    model = resnet_fpn_backbone(
        backbone_name="resnet50", weights=None, norm_layer=nn.BatchNorm2d, trainable_layers=5
    )
    return model, lambda images, _: sum(level.square().mean() for level in model(images).values())


def segformer() -> Trainee:
    from transformers import SegformerConfig, SegformerForSemanticSegmentation

    model = SegformerForSemanticSegmentation(SegformerConfig(num_labels=CLASSES))
    return model, lambda images, labels: model(images, labels).loss


MODELS = {"LR-ASPP": lraspp, "FPN": fpn, "SegFormer-B0": segformer}


def step(make: Callable[[], Trainee], batch: int, side: int, device: str) -> Call:
    model, loss_of = make()
    optimizer = torch.optim.SGD(model.to(device).parameters(), lr=0.001, momentum=0.9)
    images = torch.rand(batch, 3, side, side, device=device)
    labels = torch.randint(CLASSES, (batch, side, side), device=device)

    def call() -> None:
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16):
            loss = loss_of(images, labels)
        loss.backward()
        optimizer.step()

    return call


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    for model, batch in itertools.product(MODELS, [1, 2, 8]):
        if wanted(name := f"{model}, batch of {batch}"):
            call = step(MODELS[model], batch, 512, "cuda")
            yield switched.row(name, call, 6, torch.cuda.synchronize, least_repeats=3)

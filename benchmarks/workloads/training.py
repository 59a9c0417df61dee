"""Models that resize inside, and one step of training them under bfloat16 autocast."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models import segmentation
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

CLASSES, SCAN_CLASSES = 21, 4

# A model, and its loss for inputs and labels.
Trainee = tuple[nn.Module, Callable[[Tensor, Tensor], Any]]
Step = Callable[[], Tensor]  # returns the loss


def deeplab(compiled: bool) -> Trainee:
    model = segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None, num_classes=CLASSES)
    forward = torch.compile(model) if compiled else model
    return model, lambda images, labels: F.cross_entropy(forward(images)["out"], labels)


def lraspp() -> Trainee:
    model = segmentation.lraspp_mobilenet_v3_large(weights_backbone=None, num_classes=CLASSES)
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


def _block(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.Conv3d(outputs, outputs, 3, padding=1),
        nn.ReLU(inplace=True),
    )


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList([_block(1, 16), _block(16, 32), _block(32, 64)])
        self.up = nn.ModuleList([_block(64 + 32, 32), _block(32 + 16, 16)])
        self.head = nn.Conv3d(16, SCAN_CLASSES, 1)

    def forward(self, x: Tensor) -> Tensor:
        skipped = []
        for level, down in enumerate(self.down):
            x = down(F.max_pool3d(x, 2) if level else x)
            skipped.append(x)
        for up, skip in zip(self.up, skipped[-2::-1], strict=True):
            x = up(torch.cat([F.interpolate(x, scale_factor=2, mode="trilinear"), skip], 1))
        return self.head(x)


def _step(trainee: Trainee, inputs: Tensor, labels: Tensor, rate: float) -> Step:
    model, loss_of = trainee
    optimizer = torch.optim.SGD(model.to(inputs.device).parameters(), lr=rate, momentum=0.9)

    def step() -> Tensor:
        optimizer.zero_grad()
        with torch.autocast(inputs.device.type, torch.bfloat16):
            loss = loss_of(inputs, labels)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def step_on_images(trainee: Trainee, batch: int, side: int, device: str) -> Step:
    images = torch.rand(batch, 3, side, side, device=device)
    labels = torch.randint(CLASSES, (batch, side, side), device=device)
    return _step(trainee, images, labels, rate=0.001)


def step_on_scans(memory_format: torch.memory_format, side: int, device: str) -> Step:
    """Of the U-Net. Equal arguments give steps that start from the same state."""
    torch.manual_seed(0)
    model = UNet().to(memory_format=memory_format)
    scans = torch.rand(2, 1, side, side, side, device=device)
    trainee = model, lambda inputs, labels: F.cross_entropy(model(inputs), labels)
    return _step(trainee, scans, (scans[:, 0] * SCAN_CLASSES).long(), rate=0.01)

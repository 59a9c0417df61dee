"""The recipes of torchvision's reference scripts for detection and segmentation, and samples."""

import collections
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision.tv_tensors import BoundingBoxes, Mask

from .tensors import MEAN, STD

OBJECTS = 7  # as in COCO's mean image


def with_objects(image: Image.Image, has_masks: bool = False) -> tuple[Any, ...]:
    width, height = image.size
    starts = torch.linspace(0.05, 0.6, OBJECTS)[:, None] * torch.tensor([width, height])
    corners = torch.cat([starts, starts + 0.35 * min(width, height)], 1)
    target: dict[str, Any] = {"labels": torch.arange(OBJECTS), "image_id": 1}
    target["boxes"] = BoundingBoxes(corners, format="XYXY", canvas_size=(height, width))
    if has_masks:
        target["masks"] = Mask(torch.zeros(OBJECTS, height, width, dtype=torch.uint8))
        for i, (left, top, right, bottom) in enumerate(corners.int().tolist()):
            target["masks"][i, top:bottom, left:right] = 1
    return image, target


def with_classes(image: Image.Image) -> tuple[Any, ...]:
    return image, Mask(Mask(image.convert("L"))[0] // 13)


def _detection(*steps: Any) -> Any:
    last = [v2.RandomHorizontalFlip(), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
    boxes = [v2.ConvertBoundingBoxFormat("XYXY"), v2.SanitizeBoundingBoxes()]
    return v2.Compose([*steps, *last, *boxes, v2.ToPureTensor()])


def _multiscale() -> Any:
    return _detection(v2.RandomShortestSize(list(range(480, 801, 32)), 1333))


def _large_scale_jitter() -> Any:
    crop = v2.RandomCrop(1024, pad_if_needed=True, fill={Mask: 0, "others": (123, 117, 104)})
    return _detection(v2.ScaleJitter((1024, 1024)), crop)


def _ssd() -> Any:
    fill = collections.defaultdict(lambda: (123.0, 117.0, 104.0), {Mask: 0})
    return _detection(v2.RandomPhotometricDistort(), v2.RandomZoomOut(fill), v2.RandomIoUCrop())


def _segmentation() -> Any:
    geometry = [v2.RandomResize(260, 1040), v2.RandomHorizontalFlip()]
    crop = v2.RandomCrop(480, pad_if_needed=True, fill={Mask: 255, "others": 0})
    dtypes = {tv_tensors.Image: torch.float32, Mask: torch.int64, "others": None}
    last = [v2.ToImage(), v2.ToDtype(dtypes, scale=True), v2.Normalize(MEAN, STD)]
    return v2.Compose([*geometry, crop, *last, v2.ToPureTensor()])


_with_masks = partial(with_objects, has_masks=True)
# Each with what makes a sample of a photo.
RECIPES: dict[str, tuple[Callable[[], Any], Callable[[Image.Image], tuple[Any, ...]]]] = {
    "flip alone, boxes": (_detection, with_objects),
    "many scales, boxes": (_multiscale, with_objects),
    "many scales, boxes and masks": (_multiscale, _with_masks),
    "large-scale jitter, boxes and masks": (_large_scale_jitter, _with_masks),
    "SSD, boxes": (_ssd, with_objects),
    "SSDlite, boxes": (lambda: _detection(v2.RandomIoUCrop()), with_objects),
    "semantic segmentation": (_segmentation, with_classes),
}

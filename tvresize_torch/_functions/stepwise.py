"""The batch ops restated one image and one step at a time, for autograd and for ONNX."""

import torch
from torch import Tensor
from torchvision.transforms.v2 import functional as F

from .. import _arguments
from .._ops import calls as _calls


def is_for_onnx() -> bool:
    return torch.compiler.is_compiling() and torch.onnx.is_in_onnx_export()


def resize_batch(
    images: list[Tensor], sizes: list[int], mode: str, antialias: bool, hwc: bool
) -> list[Tensor]:
    planes = [image.movedim(-1, -3) for image in images] if hwc else images
    _arguments.check_alike(planes, -3)
    results = []
    for i, image in enumerate(planes):
        size = sizes if len(sizes) == 2 else sizes[2 * i : 2 * i + 2]
        try:
            result = _calls.resize(image, size, mode, antialias)
        except ValueError as error:
            raise ValueError(f"image {i}: {error}") from None
        results.append(result.movedim(-3, -1) if hwc else result)
    return results


def preprocess(
    images: list[Tensor],
    size: list[int],
    max_size: int,
    mode: str,
    antialias: bool,
    boxes: list[int],
    center_crop: list[int],
    flip: list[int],
    mean: list[float],
    std: list[float],
    dtype: torch.dtype,
    _channels_last: bool,  # ONNX has no strides
    layout: str,
) -> Tensor:
    whole = images[0].ndim == 4
    if whole and (boxes or flip):
        images, whole = list(images[0].unbind()), False
    results = []
    for i, image in enumerate(images):
        image = image.movedim(-1, -3) if layout == "HWC" else image
        if boxes:
            image = F.crop_image(image, *boxes[4 * i : 4 * i + 4])
        sides = _arguments.fit_size(image.shape[-2], image.shape[-1], size, max_size or None)
        image = _calls.resize(image, sides, mode, antialias)
        if center_crop:
            corner = map(_center_offset, sides, center_crop)
            image = F.crop_image(image, *corner, *center_crop)
        results.append(image.flip(-1) if flip and flip[i] else image)
    batch = results[0] if whole else torch.stack(results)
    working = torch.promote_types(dtype, torch.float32) if dtype.is_floating_point else dtype
    batch = F.to_dtype_image(batch, working, scale=True)
    if mean:
        means, deviations = (batch.new_tensor(values)[:, None, None] for values in (mean, std))
        batch = (batch - means) / deviations
    return batch.to(dtype)


def _center_offset(side: int, crop: int) -> int:
    """Where torchvision's `center_crop` starts. Its own arithmetic is wrong on ONNX's shapes."""
    spare = side - crop
    return spare // 2 + spare % 4 // 3 if spare >= 0 else -(-spare // 2)

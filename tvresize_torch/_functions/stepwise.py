"""The batch ops restated one image and one step at a time, for autograd and for ONNX."""

import torch
from torch import Tensor
from torchvision.transforms.v2 import functional as F

from .._arguments.batches import check_alike
from .._arguments.images import is_interleaved
from .._arguments.sizes import fit_size
from .._ops import calls
from .._ops.library import Preprocessing
from .crop import crop


def is_for_onnx() -> bool:
    return torch.compiler.is_compiling() and torch.onnx.is_in_onnx_export()


def resize_list(
    images: list[Tensor], sizes: list[int], mode: str, antialias: bool, layout: str, rule: str
) -> list[Tensor]:
    check_alike(images, layout)
    hwc, results = layout == "HWC", []
    for i, image in enumerate(images):
        planes = image.movedim(-1, -3) if hwc else image
        size = sizes if len(sizes) == 2 else sizes[2 * i : 2 * i + 2]
        try:
            result = calls.resize(planes, size, mode, antialias, is_interleaved(planes, hwc), rule)
        except ValueError as error:
            raise ValueError(f"image {i}: {error}") from None
        results.append(result.movedim(-3, -1) if hwc else result)
    return results


def preprocess(call: Preprocessing) -> Tensor:
    """It ignores `channels_last`, because ONNX has no strides."""
    images, whole = call.images, call.images[0].ndim == 4
    if whole and (call.boxes or call.flip):
        images, whole = list(images[0].unbind()), False
    results = []
    for i, image in enumerate(images):
        image = image.movedim(-1, -3) if call.layout == "HWC" else image
        if call.boxes:
            image = crop(image, *call.boxes[4 * i : 4 * i + 4])
        sides = fit_size(image.shape[-2], image.shape[-1], call.size or [], call.max_size or None)
        image = calls.resize(image, sides, call.interpolation, call.antialias, False, call.rule)
        if call.center_crop:
            top, left = map(_center_offset, sides, call.center_crop)
            image = crop(image, top, left, *call.center_crop)
        results.append(image.flip(-1) if call.flip and call.flip[i] else image)
    batch, dtype = results[0] if whole else torch.stack(results), call.dtype
    if call.lookup is not None:
        starts = torch.arange(0, call.lookup.numel(), 256, device=batch.device)[:, None, None]
        return call.lookup.to(batch.device).flatten()[batch.long() + starts]
    working = torch.promote_types(dtype, torch.float32) if dtype.is_floating_point else dtype
    batch = F.to_dtype_image(batch, working, scale=True)
    if call.mean and call.std:
        mean, std = (batch.new_tensor(values)[:, None, None] for values in (call.mean, call.std))
        batch = (batch - mean) / std
    return batch.to(dtype)


def _center_offset(side: int, kept: int) -> int:
    """Where torchvision's `center_crop` starts. Its own arithmetic is wrong on ONNX's shapes."""
    spare = side - kept
    return spare // 2 + spare % 4 // 3 if spare >= 0 else -(-spare // 2)

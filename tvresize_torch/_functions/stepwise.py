"""The batch ops restated one image and one step at a time, for autograd and for ONNX."""

import torch
from torch import Tensor
from torchvision.transforms.v2 import functional as F

from .._arguments.batches import check_alike, size_of
from .._arguments.images import is_interleaved
from .._internals import surely
from .._ops import run
from .._ops.preprocessing import Preprocessing
from .crop import crop


def is_for_onnx() -> bool:
    return torch.compiler.is_compiling() and torch.onnx.is_in_onnx_export()


def resize_list(
    images: list[Tensor],
    sizes: list[int] | None,
    mode: str,
    antialias: bool,
    layout: str,
    rule: str,
    max_size: int,
) -> list[Tensor]:
    check_alike(images, layout)
    hwc, results = layout == "HWC", []
    for i, image in enumerate(images):
        planes = image.movedim(-1, -3) if hwc else image
        size = size_of(i, planes, sizes, max_size)
        try:
            result = run.resize(planes, size, mode, antialias, is_interleaved(planes, hwc), rule)
        except ValueError as error:
            raise ValueError(f"image {i}: {error}") from None
        results.append(result.movedim(-3, -1) if hwc else result)
    return results


def preprocess(call: Preprocessing) -> Tensor:
    """It ignores the result's memory format, because ONNX has no strides."""
    images, whole = call.images, call.is_stack()
    offsets = call.offsets or [0, 0]
    if whole and (call.boxes or call.flip or call.sizes or len(offsets) > 2 or call.patch):
        images, whole = list(images[0].unbind()), False
    results = []
    for i, image in enumerate(images):
        image = _resized(call, i, image)
        top, left = offsets if len(offsets) == 2 else offsets[2 * i : 2 * i + 2]
        if call.canvas and call.fill:
            inside = crop(torch.ones_like(image[..., :1, :, :]), -top, -left, *call.canvas) != 0
            fill = image.new_tensor(call.fill)[:, None, None]
            image = torch.where(inside, crop(image, -top, -left, *call.canvas), fill)
        image = _converted(call, image)
        if call.canvas and not call.fill:
            image = crop(image, -top, -left, *call.canvas)
        results.append(_patches(call, image) if call.patch else image)
    if call.patch and not call.pad_to:
        return torch.cat(results)
    return results[0] if whole else torch.stack(results)


def _resized(call: Preprocessing, i: int, image: Tensor) -> Tensor:
    image = image.movedim(-1, -3) if call.layout == "HWC" else image
    if call.channels:
        image = image[..., call.channels, :, :]
    if call.boxes:
        image = crop(image, *call.boxes[4 * i : 4 * i + 4])
    sides = size_of(i, image, call.sizes or call.size, call.max_size)
    image = run.resize(image, sides, call.interpolation, call.antialias, False, call.rule)
    if call.center_crop:
        top, left = map(_center_offset, sides, call.center_crop)
        image = crop(image, top, left, *call.center_crop)
    return image.flip(-1) if call.flip and call.flip[i] else image


def _converted(call: Preprocessing, image: Tensor) -> Tensor:
    if call.lookup is not None:
        starts = torch.arange(0, call.lookup.numel(), 256, device=image.device)[:, None, None]
        return call.lookup.to(image.device).flatten()[image.long() + starts]
    dtype = call.dtype
    working = torch.promote_types(dtype, torch.float32) if dtype.is_floating_point else dtype
    image = F.to_dtype_image(image, working, scale=call.scale)
    if call.mean and call.std:
        mean, std = (image.new_tensor(values)[:, None, None] for values in (call.mean, call.std))
        image = (image - mean) / std
    return image.to(dtype)


def _patches(call: Preprocessing, image: Tensor) -> Tensor:
    clip = image if call.clips else image[None]
    clip = torch.cat([clip, *[clip[-1:]] * (-clip.shape[0] % call.frames)])
    block = (-1, call.merge, call.patch)
    split = clip.unflatten(3, block).unflatten(2, block).unflatten(0, (-1, call.frames))
    within = (1, 5, 8, 2) if call.channels_last else (2, 1, 5, 8)
    rows = split.permute(0, 3, 6, 4, 7, *within).flatten(5).flatten(0, 4)
    if not call.pad_to:
        return rows
    if surely(rows.shape[0] > call.pad_to):
        raise ValueError(f"an image has {rows.shape[0]} patches, but pad_to is {call.pad_to}")
    return torch.nn.functional.pad(rows, [0, 0, 0, call.pad_to - rows.shape[0]])


def _center_offset(side: int, kept: int) -> int:
    """Where torchvision's `center_crop` starts. Its own arithmetic is wrong on ONNX's shapes."""
    spare = side - kept
    return spare // 2 + spare % 4 // 3 if spare >= 0 else -(-spare // 2)

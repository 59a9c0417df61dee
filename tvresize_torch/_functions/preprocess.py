"""`preprocess`: from images of different sizes to a model's input."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling
from torchvision.transforms import InterpolationMode

from .._arguments.devices import Device
from .._arguments.modes import Interpolation, tensor_mode
from .._arguments.numbers import BIG
from .._arguments.sizes import Size
from .._internals import below_autograd, direct_call, is_watched
from .._ops import errors, library
from .._ops.library import Preprocessing
from . import steps
from .inputs import Images, read
from .running import run
from .steps import Flags, PerChannel, Rows

_preprocess = direct_call(library.preprocess)


def preprocess(
    images: Images,
    size: Size | Rows,
    *,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
    match: str | None = None,
    boxes: Rows | None = None,
    center_crop: Size = None,
    flip: Flags | None = None,
    canvas: Size = None,
    offsets: Rows | None = None,
    fill: PerChannel = None,
    channels: Sequence[int] | None = None,
    scale: bool = True,
    mean: PerChannel = None,
    std: PerChannel = None,
    lookup: Tensor | None = None,
    dtype: torch.dtype | None = None,
    memory_format: torch.memory_format = torch.contiguous_format,
    layout: str | None = None,
    device: Device | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """From images of different sizes to a model's `[N, C, h, w]` input, in one pass.

    The arguments from `boxes` to `lookup` are steps. Cropping to `boxes` comes before the resize,
    and the others follow it in this order.

    Args:
        images: A list of tensors, of NumPy arrays, or of L or RGB PIL images; or one 4-D batch.
            Clips are a list of 4-D items or one 5-D batch, and give `[N, T, C, h, w]`.
        size: As in `resize`, or one `(height, width)` per image.
        interpolation, max_size, antialias, match: As in `resize`.
        boxes: One `(top, left, height, width)` per image. Outside the image it reads zeros.
        center_crop: A side or `(height, width)`. A larger crop pads with zeros.
        flip: One flag per image, to mirror it.
        canvas: The result's `(H, W)`, on which each image is placed. It excludes `center_crop`.
        offsets: Each image's `(top, left)` on the canvas, which may be negative.
        fill: The rest of the canvas: a pixel in the input's units, or None for zero in the result.
        channels: The input channel that each result channel takes, such as `(2, 1, 0)`.
        scale: Whether converting to `dtype` scales as `to_dtype` does.
        mean: Subtracted: one number, or one per channel of the result.
        std: Divided by, likewise.
        lookup: For uint8, a `[256]` or `[C, 256]` table in place of converting and normalising.
        dtype: The result's: by default float32, or that of `lookup`.
        memory_format: The result's.
        layout: As in `resize`.
        device: Where to compute and leave the result. Host images are uploaded together.
        out: Where to write the result, with any strides.

    Example:
        >>> sides = [(375, 500), (640, 427)]
        >>> photos = [torch.randint(256, (3, h, w), dtype=torch.uint8) for h, w in sides]
        >>> tvr.preprocess(photos, 256, center_crop=224, mean=0.5, std=0.25).shape
        torch.Size([2, 3, 224, 224])
    """
    if (
        not is_compiling()
        and (max_size is None and match is None and boxes is None and flip is None)
        and (canvas is None and offsets is None and fill is None and channels is None)
        and (lookup is None and layout is None and device is None and out is None)
        and scale is True
        and memory_format is torch.contiguous_format
    ):
        result = _eagerly(images, size, interpolation, antialias, center_crop, mean, std, dtype)
        if result is not None:
            return result
    inputs = read(images, layout, interpolation)
    call = Preprocessing(
        **steps.sampling(inputs, interpolation, antialias, match),
        **steps.resizing(inputs.length, size, max_size, boxes, flip),
        **steps.placing(inputs.length, center_crop, canvas, offsets, fill),
        **steps.storing(inputs, channels, scale, mean, std, lookup, dtype),
        channels_last=steps.is_channels_last(memory_format),
    )
    return run(call, device, out)


def _eagerly(
    images: Any,
    size: Any,
    interpolation: Interpolation,
    antialias: bool | None,
    center_crop: Any,
    mean: Any,
    std: Any,
    dtype: Any,
) -> Tensor | None:
    """A short cut, as in eager.py, for plain tensors and numbers that nothing records.

    None leaves the call to the general route, which also words the complaints about arguments.
    """
    if is_watched():
        return None
    tensors, ndim = (images, 3) if type(images) is list else ([images], 4)
    for tensor in tensors:
        if type(tensor) is not Tensor or tensor.ndim != ndim or tensor.requires_grad:
            return None
    sides = _plain_sides(size)
    crop = None if center_crop is None else _plain_sides(center_crop)
    dtype = torch.float32 if dtype is None else dtype
    if not (tensors and tensors[0].numel() and sides and type(dtype) is torch.dtype):
        return None
    if crop == [] or not (mean is std is None or (_are_floats(mean) and _are_floats(std))):
        return None
    mode, antialias = tensor_mode(interpolation, antialias)
    crop = crop and [crop[0], crop[-1]]
    try:
        with below_autograd():
            return _preprocess(
                tensors, sides, 0, mode, antialias, None, crop, None, mean, std, dtype, False, "CHW"
            )
    except errors.RAISED as error:
        errors.raise_if_ours(error, tensors)
        raise


def _plain_sides(value: Any) -> list[int]:
    """One or two Python integers that can be sides. Empty for anything else."""
    sides = [*value] if type(value) in (tuple, list) else [value]
    for side in sides:
        if type(side) is not int or not 0 < side < BIG:
            return []
    return sides if len(sides) <= 2 else []


def _are_floats(values: Any) -> bool:
    return type(values) in (tuple, list) and set(map(type, values)) == {float}

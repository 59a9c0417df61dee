"""`preprocess`: from images of different sizes to a model's input."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.compiler import is_compiling
from torchvision.transforms import InterpolationMode

from .._arguments.devices import Device
from .._arguments.modes import Interpolation
from .._arguments.sizes import Size
from .._ops.library import Preprocessing
from . import eager_preprocess, steps
from .inputs import Images, read
from .running import run
from .steps import Flags, PerChannel, Rows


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
    non_blocking: bool = False,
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
        non_blocking: Whether the call may return before the GPU has read pinned images.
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
        and (scale is True and non_blocking is False)
        and memory_format is torch.contiguous_format
    ):
        result = eager_preprocess.attempt(
            images, size, interpolation, antialias, center_crop, mean, std, dtype
        )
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
    return run(call, device, out, non_blocking)

"""`preprocess`: from images of different sizes to a model's input."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode

from .._arguments import batches, numbers, steps
from .._arguments.devices import Device
from .._arguments.modes import Interpolation, tensor_mode
from .._arguments.sizes import Size
from .._arguments.steps import Flags, PerChannel, Rows
from .._inputs.images import Images, Inputs, read
from .._ops.preprocessing import Preprocessing
from . import matches, pillow
from .running import run_checked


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
        images: A list of tensors, of NumPy arrays, or of L or RGB PIL images and files; or one
            4-D batch. Clips are a list of 4-D items or one 5-D batch, and give `[N, T, C, h, w]`.
            Files are as in `decode`, and give what their RGB PIL images would.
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
        device: Where to compute and leave the result. Host images are uploaded together, and
            files are decoded there.
        non_blocking: Whether the call may return before the GPU has read pinned images.
        out: Where to write the result, with any strides.

    Example:
        >>> sides = [(375, 500), (640, 427)]
        >>> photos = [torch.randint(256, (3, h, w), dtype=torch.uint8) for h, w in sides]
        >>> tvr.preprocess(photos, 256, center_crop=224, mean=0.5, std=0.25).shape
        torch.Size([2, 3, 224, 224])
    """
    call = describe(
        read(images, layout, interpolation, device, boxes),
        size,
        interpolation=interpolation,
        antialias=antialias,
        match=match,
        boxes=boxes,
        flip=flip,
        channels=channels,
        scale=scale,
        mean=mean,
        std=std,
        lookup=lookup,
        dtype=dtype,
        max_size=max_size,
        center_crop=center_crop,
        canvas=canvas,
        offsets=offsets,
        fill=fill,
        channels_last=steps.interleaves(memory_format),
    )
    return run_checked(call, device, out, non_blocking)


def describe(
    inputs: Inputs,
    size: Any,
    *,
    interpolation: Interpolation,
    antialias: bool | None,
    match: str | None,
    boxes: Rows | None,
    flip: Flags | None,
    channels: Sequence[int] | None,
    scale: bool,
    mean: PerChannel,
    std: PerChannel,
    lookup: Tensor | None,
    dtype: torch.dtype | None,
    channels_last: bool,
    max_size: int | None = None,
    center_crop: Size = None,
    canvas: Size = None,
    offsets: Rows | None = None,
    fill: PerChannel = None,
) -> Preprocessing:
    """The op's arguments, from those that `preprocess` shares with `letterbox` and `patchify`."""
    count, normalises = inputs.length, mean is not None or std is not None
    mode, antialias, rule = _sampling(inputs, interpolation, antialias, match)
    sizes, cap = batches.sizes_or_rule(size, max_size, count)
    dtype = _result_dtype(dtype, lookup)
    numbers.check_flag(scale, "scale")
    call = Preprocessing(
        images=inputs.tensors,
        layout="HWC" if inputs.hwc else "CHW",
        clips=inputs.clips,
        interpolation=mode,
        antialias=antialias,
        rule=rule,
        size=sizes if 0 < len(sizes) <= 2 else None,
        sizes=sizes if len(sizes) > 2 else None,
        max_size=cap,
        boxes=None if boxes is None else inputs.located(steps.box_list(boxes, count)),
        center_crop=None
        if center_crop is None
        else steps.height_and_width(center_crop, "center_crop"),
        flip=None if flip is None else steps.flags(flip, count),
        canvas=None if canvas is None else steps.height_and_width(canvas, "canvas"),
        offsets=None if offsets is None else steps.offset_list(offsets, count),
        fill=None if fill is None else steps.per_channel(fill, "fill"),
        channels=_channel_order(inputs, channels),
        scale=bool(scale),
        mean=steps.per_channel(0.0 if mean is None else mean, "mean") if normalises else None,
        std=steps.per_channel(1.0 if std is None else std, "std") if normalises else None,
        lookup=lookup,
        dtype=dtype,
        dtype_name=str(dtype).removeprefix("torch."),
        channels_last=channels_last,
    )
    call.check_steps()
    return call


def _sampling(
    inputs: Inputs, interpolation: Interpolation, antialias: bool | None, match: str | None
) -> tuple[str, bool, str]:
    if inputs.pil and match not in matches.OTHER_LIBRARIES:
        if antialias is False:
            pillow.warn_of_antialias()
        match, antialias = "pillow" if match is None else match, True
    mode, antialias = tensor_mode(interpolation, antialias, match)
    return mode, antialias, matches.tensor_rule(match, mode, antialias, inputs.tensors[0].dtype)


def _result_dtype(dtype: Any, lookup: Any) -> torch.dtype:
    if not (dtype is None or isinstance(dtype, torch.dtype)):
        raise TypeError(f"dtype must be a torch.dtype, got {dtype!r}")
    if lookup is None:
        return dtype or torch.float32
    if not isinstance(lookup, Tensor):
        raise TypeError(f"lookup must be a tensor, got {type(lookup).__name__}")
    steps.refuse_gradients([lookup], "lookup")
    return dtype or lookup.dtype


def _channel_order(inputs: Inputs, channels: Any) -> list[int] | None:
    if channels is None and not inputs.backwards:
        return None
    if not (channels is None or numbers.is_sequence(channels)):
        raise TypeError(f"channels takes an index for each channel of the result, got {channels!r}")
    count = inputs.channels
    order = list(range(count)) if channels is None else numbers.integers(channels, "channels")
    if not order or not all(0 <= channel < count for channel in order):
        raise ValueError(f"channels must hold indices of the {count} channels, got {channels!r}")
    return [count - 1 - channel for channel in order] if inputs.backwards else order

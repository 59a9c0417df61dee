"""`letterbox`: a detector's input, with each image's aspect ratio kept."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode

from .._arguments import numbers, steps
from .._arguments.devices import Device
from .._arguments.modes import Interpolation
from .._arguments.sizes import larger, smaller
from .._arguments.steps import Flags, PerChannel, Rows
from .._inputs.images import Images, read
from .._internals import surely
from .preprocess import describe
from .running import run_checked


def letterbox(
    images: Images,
    size: int | Sequence[int],
    *,
    align: str = "center",
    enlarge: bool = True,
    multiple: int | None = None,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
    match: str | None = None,
    boxes: Rows | None = None,
    flip: Flags | None = None,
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
) -> tuple[Tensor, Tensor]:
    """Fits each image into `size` and pads it, in one pass.

    Args:
        images: As in `preprocess`.
        size: A side or `(H, W)`. Each image is scaled by r = min(H/h, W/w), and its sides rounded.
        align: "center", with offsets rounded down, or "top-left".
        enlarge: Whether r may exceed 1.
        multiple: If given, the canvas is the smallest that holds every image and whose sides are
            multiples of this.
        interpolation, antialias, match, layout: As in `resize`.
        boxes, flip, fill, channels, scale, mean, std, lookup, dtype: The steps of `preprocess`.
        memory_format, device, non_blocking, out: As in `preprocess`.

    Returns:
        The batch, and an int64 CPU tensor with each image's `(top, left, height, width)` in it.

    Example:
        >>> frame = torch.randint(256, (3, 720, 1280), dtype=torch.uint8)
        >>> batch, placed = tvr.letterbox([frame], 640, fill=114, antialias=False)
        >>> batch.shape, placed.tolist()
        (torch.Size([1, 3, 640, 640]), [[140, 0, 360, 640]])
    """
    numbers.refuse_jit_trace("letterbox's boxes")
    numbers.check_flag(enlarge, "enlarge")
    if align not in ("center", "top-left"):
        raise ValueError(f"align must be 'center' or 'top-left', got {align!r}")
    canvas = steps.height_and_width(size, "size")
    inputs = read(images, layout, interpolation, device, boxes)
    count = inputs.length
    if boxes is None:
        sources = inputs.sides()
    else:
        flat = steps.box_list(boxes, count)
        sources = list(zip(flat[2::4], flat[3::4], strict=True))
    sizes = [_fit(i, *source, canvas, enlarge) for i, source in enumerate(sources)]
    if multiple is not None:
        canvas = _smallest_canvas(sizes, numbers.positive(multiple, "multiple"))
    offsets = [
        ((canvas[0] - height) // 2, (canvas[1] - width) // 2) if align == "center" else (0, 0)
        for height, width in sizes
    ]
    shared = boxes is None and inputs.is_stack  # so a graph serves any number of images
    call = describe(
        inputs,
        sizes[0] if shared else sizes,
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
        canvas=canvas,
        fill=fill,
        channels_last=steps.interleaves(memory_format),
    )._replace(offsets=[start for offset in offsets for start in offset])
    placed = [[*offset, *sides] for offset, sides in zip(offsets, sizes, strict=True)]
    return run_checked(call, device, out, non_blocking), inputs.table(placed)


def _fit(index: int, height: int, width: int, bounds: list[int], enlarge: bool) -> tuple[int, int]:
    if surely(height < 1) or surely(width < 1):
        raise ValueError(f"image {index}: needs a positive height and width, got {height}x{width}")
    # Sides are compared, not ratios, because torch 2.11's AOTInductor takes `min` for an integer.
    rows = smaller(bounds[0], _round(height * (bounds[1] / width)))
    columns = smaller(bounds[1], _round(width * (bounds[0] / height)))
    if not enlarge:
        rows, columns = smaller(rows, height), smaller(columns, width)
    return larger(rows, 1), larger(columns, 1)


def _round(value: float) -> int:
    """`round` for a positive value, in steps that an exported program can store."""
    up = math.trunc(value + 0.5)
    is_tie = math.trunc(2 * (up - value))
    return up - is_tie * (up % 2)


def _smallest_canvas(sizes: list[tuple[int, int]], multiple: int) -> list[int]:
    height, width = sizes[0]
    for own in sizes[1:]:
        height, width = larger(height, own[0]), larger(width, own[1])
    return [(side + multiple - 1) // multiple * multiple for side in (height, width)]

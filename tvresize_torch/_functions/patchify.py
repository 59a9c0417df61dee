"""`patchify`: a vision transformer's input, one row per patch."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode

from .._arguments import batches, numbers
from .._arguments.devices import Device
from .._arguments.modes import Interpolation
from .._arguments.steps import Flags, PerChannel, Rows
from .._inputs.images import Images, read
from .preprocess import describe
from .running import run_checked


def patchify(
    images: Images,
    size: Sequence[int] | Rows,
    patch: int,
    *,
    merge: int = 1,
    frames: int = 1,
    order: str = "CHW",
    pad_to: int | None = None,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
    match: str | None = None,
    boxes: Rows | None = None,
    flip: Flags | None = None,
    channels: Sequence[int] | None = None,
    scale: bool = True,
    mean: PerChannel = None,
    std: PerChannel = None,
    lookup: Tensor | None = None,
    dtype: torch.dtype | None = None,
    layout: str | None = None,
    device: Device | None = None,
    non_blocking: bool = False,
    out: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Resizes each still or clip and cuts it into square patches, in one pass.

    Args:
        images: As in `preprocess`.
        size: One `(height, width)` for all or one for each, in multiples of `patch * merge`.
        patch: A patch's side.
        merge: Rows go by time, then by block of `merge` x `merge` patches, then within the block.
        frames: How many frames a patch spans. Clips may differ in length, a still is a clip of one
            frame, and the last frame repeats up to a multiple of this.
        order: A row is `(C, frames, patch, patch)` flattened, or with "HWC" has the channels last.
        pad_to: If given, the result is `[N, pad_to, row]`, padded with zeros.
        interpolation, antialias, match, layout: As in `resize`.
        boxes, flip, channels, scale, mean, std, lookup, dtype: The steps of `preprocess`.
        device, non_blocking, out: As in `preprocess`.

    Returns:
        One row per patch, image after image, and an int64 CPU tensor with each image's number of
        patches in time, height and width.

    Example:
        >>> photo = torch.randint(256, (3, 480, 640), dtype=torch.uint8)
        >>> patches, grids = tvr.patchify([photo], (224, 320), 16, mean=0.5, std=0.5)
        >>> patches.shape, grids.tolist()
        (torch.Size([280, 768]), [[1, 14, 20]])
    """
    numbers.refuse_jit_trace("patchify's grids")
    if order not in ("CHW", "HWC"):
        raise ValueError(f"order must be 'CHW' or 'HWC', got {order!r}")
    if not (batches.is_size_list(size) or (numbers.is_sequence(size) and len(size) == 2)):
        raise ValueError(f"size must be (height, width), for all images or for each, got {size!r}")
    inputs = read(images, layout, interpolation, device, boxes)
    call = describe(
        inputs,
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
        channels_last=order == "HWC",
    )._replace(
        patch=numbers.positive(patch, "patch"),
        merge=numbers.positive(merge, "merge"),
        frames=numbers.positive(frames, "frames"),
        pad_to=0 if pad_to is None else numbers.positive(pad_to, "pad_to"),
    )
    return run_checked(call, device, out, non_blocking), inputs.table(call.grids())

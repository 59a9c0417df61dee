"""Between the images that pass through a torchvision pipeline, and plans."""

from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torchvision import tv_tensors

from . import render
from .plan import Plan


def is_plain_pil(sample: Any) -> bool:
    """L or RGB, and not of a program's own class, which might crop or resize in its own way."""
    if not (isinstance(sample, Image.Image) and type(sample).__module__.startswith("PIL.")):
        return False
    sample.load()  # which settles the mode
    return sample.mode in ("L", "RGB") and 0 not in sample.size


def is_plain_tensor(sample: Any) -> bool:
    return (
        type(sample) in (Tensor, tv_tensors.Image)
        and sample.dtype == torch.uint8
        and sample.ndim >= 3
        and (sample.is_cpu or sample.is_cuda)
        and sample.numel() > 0
    )


def begin(sample: Any) -> Plan | None:
    """A plan that does nothing yet, unless the sample is not one image of bytes."""
    if isinstance(sample, Plan):
        return sample
    if is_plain_tensor(sample):
        return Plan.of(sample.as_subclass(Tensor)).but(kind=type(sample))
    return Plan.of(sample) if is_plain_pil(sample) else None


def finish(sample: Any, device: torch.device | None = None, is_last: bool = False) -> Any:
    """The image that a plan stands for. For a further step it keeps its order in memory, on which
    that step's rounding can depend."""
    if not isinstance(sample, Plan):
        return sample
    plan, source = sample, sample.source
    only_crops = not (plan.method or plan.flip or plan.fill) and plan.table.is_identity
    top, left = plan.box[0] - plan.offset[0], plan.box[1] - plan.offset[1]
    bottom, right = top + plan.canvas[0], left + plan.canvas[1]
    if plan.kind is Image.Image:
        if only_crops:
            return source.crop((left, top, right, bottom))
        pixels = render.stack([plan], None, interleaved=True)[0].permute(1, 2, 0).squeeze(2)
        image = Image.fromarray(pixels.numpy())
        image = image.copy() if image.readonly else image  # a grey one shares the array
        image.info = source.info.copy() if plan.fill is None else {}  # padding drops it
        return image
    if only_crops and isinstance(source, Tensor):
        result = source[..., top:bottom, left:right]
    else:
        result = render.stack([plan], device, plan.interleaved and not is_last)[0]
    return result if plan.kind is Tensor else result.as_subclass(plan.kind)

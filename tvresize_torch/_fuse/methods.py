"""The `match` that reproduces each library's resize, where one does."""

import functools

import torch
from PIL.Image import Image
from torch import Tensor
from torchvision.transforms import InterpolationMode

from .. import _originals
from .._arguments.modes import MODES, Interpolation, mode_name
from .._enable.agreement import might_differ
from .._functions.pillow import installed_rule
from .._functions.resize import resize
from .plan import Method, Plan, Sides
from .unfit import Unfit


def pillows(interpolation: Interpolation, plan: Plan, size: Sides) -> Method:
    if plan.channels not in (1, 3):
        raise Unfit("Pillow premultiplies alpha")
    if installed_rule() is None:
        raise Unfit("this Pillow resizes like no release that we know")
    return Method(mode_name(interpolation), True, "pillow")


def torchvisions(
    interpolation: Interpolation, antialias: bool | None, plan: Plan, size: Sides
) -> Method:
    """That of v2, for a uint8 tensor on the CPU."""
    mode = mode_name(interpolation)
    method = _reproducing(mode, bool(antialias))
    if method is None:
        raise Unfit(f"no match gives this torchvision's {mode} on this CPU")
    if _might_differ(plan.shape, size, mode):
        raise Unfit("torch departs from its own rule at these sizes")
    return method


def blank(plan: Plan) -> Tensor | Image:
    """An image of the result's size, for a function that looks at nothing else."""
    if plan.canvas == plan.whole[2:]:
        return plan.source
    return torch.empty(plan.shape, dtype=torch.uint8, device="meta")


@functools.lru_cache(maxsize=4096)
def _might_differ(shape: tuple[int, ...], size: Sides, mode: str) -> bool:
    return might_differ(torch.empty(shape, dtype=torch.uint8, device="meta"), size, mode, ())


@functools.cache
def _reproducing(mode: str, antialias: bool) -> Method | None:
    if not MODES[mode].in_torchvision:
        return None
    image = (torch.arange(3 * 19 * 23, device="cpu") ** 2 % 251).byte().view(3, 19, 23)
    named = InterpolationMode(mode)
    try:
        theirs = _originals.untouched(_originals.resize, image, [11, 31], named, None, antialias)
    except (NotImplementedError, ValueError):
        return None
    ours = resize(image, [11, 31], mode, None, antialias, match="torchvision")
    return Method(mode, antialias, "torchvision") if torch.equal(theirs, ours) else None

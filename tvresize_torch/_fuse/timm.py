"""timm's own transforms. The rest of its pipelines are torchvision's v1."""

import random
from functools import partial
from typing import Any

from timm.data import transforms
from torchvision.transforms import functional as F

from . import methods
from .plan import Plan
from .steps import Adapter, Move, chosen_by, recorded_by
from .torchvision import as_tensor, center_crop, if_pil, resized, to_tensor, v1_method


def _interpolation(t: Any) -> Any:
    several = isinstance(t.interpolation, (list, tuple))
    return random.choice(t.interpolation) if several else t.interpolation


def _resized_crop(t: Any, plan: Plan) -> Move:
    box = t.get_params(methods.blank(plan), t.scale, t.ratio)
    mode = _interpolation(t)
    return Move(
        lambda plan: resized(plan.crop(*box), t.size, partial(v1_method, mode, True)),
        lambda image: F.resized_crop(image, *box, t.size, mode),
    )


def _resize_keep_ratio(t: Any, plan: Plan) -> Move:
    scale = t.random_scale_prob, t.random_scale_range, t.random_scale_area
    aspect = t.random_aspect_prob, t.random_aspect_range
    size = t.get_params(methods.blank(plan), t.size, t.longest, *scale, *aspect)
    mode = _interpolation(t)
    return Move(
        lambda plan: resized(plan, size, partial(v1_method, mode, True)),
        lambda image: F.resize(image, size, mode),
    )


# By name, since not every release has all of them.
_BY_NAME: dict[str, Adapter] = {
    "RandomResizedCropAndInterpolation": chosen_by(_resized_crop),
    "ResizeKeepRatio": chosen_by(_resize_keep_ratio),
    "CenterCropOrPad": recorded_by(
        lambda t, plan: center_crop(plan, t.size, t.fill, t.padding_mode)
    ),
    "MaybeToTensor": if_pil(to_tensor),
    "MaybePILToTensor": if_pil(as_tensor),
}
ADAPTERS = {getattr(transforms, name, None): adapter for name, adapter in _BY_NAME.items()}

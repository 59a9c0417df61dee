"""Rules for timm's own transforms. The rest of its pipelines are torchvision's v1."""

import random
from collections.abc import Callable
from typing import Any

from timm.data import auto_augment, random_erasing, transforms
from torchvision.transforms import functional as F

from .. import geometry, origins
from ..augmenting import operations
from ..augmenting.sketch import recorded
from ..borrowing import twin_of
from ..calls import CUSTOMISED
from ..deferred import Deferred, Step
from ..plan import Plan
from .augmentations import ERASING, SKETCH
from .containers import Chooser, Container
from .rules import Rule, blank, drawing_always, given, like, recorded_by
from .samples import Apply
from .torchvision import if_pil, pil_to_tensor, to_tensor, v1_fill, v1_resize, v1_resized_to

# ---- Resizing ----


def _interpolation(t: Any) -> Any:
    several = isinstance(t.interpolation, (list, tuple))
    return random.choice(t.interpolation) if several else t.interpolation


def _resized_crop(t: Any, image: Deferred, apply: Apply) -> Any:
    box, mode = t.get_params(blank(image), t.scale, t.ratio), _interpolation(t)
    run = given(F.resized_crop, *box, t.size, mode)
    return apply(
        Step(type(t).__name__, lambda p: v1_resized_to(p.crop(*box), t.size, mode), run), image
    )


def _resize_keep_ratio(t: Any, image: Deferred, apply: Apply) -> Any:
    scale = t.random_scale_prob, t.random_scale_range, t.random_scale_area
    aspect = t.random_aspect_prob, t.random_aspect_range
    size, mode = t.get_params(blank(image), t.size, t.longest, *scale, *aspect), _interpolation(t)
    return apply(v1_resize(t, size, mode), image)


def _center_crop_or_pad(t: Any, plan: Plan) -> Plan:
    return geometry.center_crop(plan, t.size, v1_fill(plan, t.fill), t.padding_mode)


# ---- Augmenting ----


def _ignoring_options(known: operations.Known, function: Any) -> Callable[..., Any]:
    """timm gives each of its functions the options of a warp, which these have no use for."""
    call = recorded(known, function)
    return lambda image, *arguments, **_: call(image, *arguments)


def _desaturated(plan: Plan, factor: float) -> Plan:
    return operations.SATURATION.record(plan, min(1.0, max(0.0, 1.0 - factor)))


# Its functions that would ask a sketch for its pixels. All others end in its methods.
_OPERATIONS = {
    "auto_contrast": operations.AUTOCONTRAST,
    "brightness": operations.BRIGHTNESS,
    "color": operations.SATURATION,
    "contrast": operations.CONTRAST,
    "desaturate": operations.Known(_desaturated, operations.SATURATION.examples),
    "equalize": operations.EQUALIZE,
    "sharpness": operations.SHARPNESS,
}
_RECORDED = {
    function: _ignoring_options(known, function)
    for name, known in _OPERATIONS.items()
    if (function := getattr(auto_augment, name, None))
}


def _code_of(op: Any) -> Any:
    return twin_of(op, aug_fn=_RECORDED[op.aug_fn]) if op.aug_fn in _RECORDED else op


def _objection(op: Any, plan: Plan) -> str | None:
    is_timms = all(origins.is_from(f, ("timm",)) for f in (op.aug_fn, op.level_fn or op.aug_fn))
    return SKETCH.objection(op, plan) if is_timms else CUSTOMISED


# ---- The table ----

# By name, since not every release has all of them.
_BY_NAME = {
    "RandomResizedCropAndInterpolation": Rule(
        _resized_crop, drawing_always(1, 2, 11, 13), "resizes"
    ),
    "ResizeKeepRatio": Rule(_resize_keep_ratio, drawing_always(7, 10), "resizes"),
    "CenterCropOrPad": Rule(recorded_by(_center_crop_or_pad), like(size=[8, 21], fill=[0, 7])),
    "MaybeToTensor": Rule(if_pil(to_tensor), effect="converts"),
    "MaybePILToTensor": Rule(if_pil(pil_to_tensor)),
}
RULES: dict[Any, Rule | Container] = {
    **{getattr(transforms, name, None): rule for name, rule in _BY_NAME.items()},
    auto_augment.AugmentOp: SKETCH._replace(objection=_objection).rule(_code_of, "augments"),
    auto_augment.AutoAugment: Chooser("policy", is_nested=True),
    auto_augment.RandAugment: Chooser("ops"),
    random_erasing.RandomErasing: ERASING,
}

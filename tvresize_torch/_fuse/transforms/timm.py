"""Rules for timm's own transforms. The rest of its pipelines are torchvision's v1."""

import random
from collections.abc import Callable
from typing import Any

from timm.data import auto_augment, random_erasing, transforms
from torchvision.transforms import functional as F

from ... import _internals
from .. import geometry, origins
from ..augmenting import operations
from ..augmenting.sketch import recorded
from ..borrowing import twin_of
from ..calls import CUSTOMISED
from ..deferred import Deferred, Step
from ..plan import Plan
from .augmentations import ERASING, objection_to_sketch, on_a_sketch
from .containers import Chooser, Container
from .rules import Apply, Rule, blank, given, like, recorded_by
from .torchvision import if_pil, pil_to_tensor, to_tensor, v1_fill, v1_resized

# ---- Resizing ----


def _interpolation(t: Any) -> Any:
    several = isinstance(t.interpolation, (list, tuple))
    return random.choice(t.interpolation) if several else t.interpolation


def _resized(plan: Plan, size: Any, mode: Any) -> Plan:
    return v1_resized(plan, _internals.resized_size(plan.canvas, size, None), mode)


def _resized_crop(t: Any, image: Deferred, apply: Apply) -> Any:
    box, mode = t.get_params(blank(image), t.scale, t.ratio), _interpolation(t)
    run = given(F.resized_crop, *box, t.size, mode)
    return apply(Step(type(t).__name__, lambda p: _resized(p.crop(*box), t.size, mode), run), image)


def _resize_keep_ratio(t: Any, image: Deferred, apply: Apply) -> Any:
    scale = t.random_scale_prob, t.random_scale_range, t.random_scale_area
    aspect = t.random_aspect_prob, t.random_aspect_range
    size, mode = t.get_params(blank(image), t.size, t.longest, *scale, *aspect), _interpolation(t)
    return apply(Step(type(t).__name__, _resized, F.resize, (size, mode)), image)


def _center_crop_or_pad(t: Any, plan: Plan) -> Plan:
    return geometry.center_crop(plan, t.size, v1_fill(plan, t.fill), t.padding_mode)


def _drawing(*parameters: int) -> Callable[[Any], list[Any]]:
    """Examples that always draw `parameters`, and so leave Python's generator alone."""

    def examples(t: Any) -> list[Any]:
        example = type(t)((9, 7), interpolation="bicubic")
        example.get_params = lambda *_: parameters
        return [example]

    return examples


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
    return objection_to_sketch(op, plan) if is_timms else CUSTOMISED


# ---- The table ----

# By name, since not every release has all of them.
_BY_NAME = {
    "RandomResizedCropAndInterpolation": Rule(_resized_crop, _drawing(1, 2, 11, 13), "resizes"),
    "ResizeKeepRatio": Rule(_resize_keep_ratio, _drawing(7, 10), "resizes"),
    "CenterCropOrPad": Rule(recorded_by(_center_crop_or_pad), like(size=[8, 21], fill=[0, 7])),
    "MaybeToTensor": Rule(if_pil(to_tensor), effect="converts"),
    "MaybePILToTensor": Rule(if_pil(pil_to_tensor)),
}
RULES: dict[Any, Rule | Container] = {
    **{getattr(transforms, name, None): rule for name, rule in _BY_NAME.items()},
    auto_augment.AugmentOp: on_a_sketch(_code_of)._replace(objection=_objection),
    auto_augment.AutoAugment: Chooser("policy", is_nested=True),
    auto_augment.RandAugment: Chooser("ops"),
    random_erasing.RandomErasing: ERASING,
}

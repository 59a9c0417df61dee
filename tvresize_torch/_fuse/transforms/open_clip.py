"""Rules for open_clip's own transforms. The rest of its pipelines are torchvision's v1."""

from typing import Any

from open_clip import transform
from PIL import Image

from ... import _internals
from .. import geometry
from ..deferred import Deferred
from ..plan import Plan
from .augmentations import SKETCH
from .containers import Container, Wrapper
from .rules import Rule, blank, drawing_always, like, recorded_by
from .samples import Apply
from .torchvision import converted, to_tensor, v1_fill, v1_resize


def _resize_keep_ratio(t: Any, image: Deferred, apply: Apply) -> Any:
    scale = t.random_scale_prob, t.random_scale_range
    aspect = t.random_aspect_prob, t.random_aspect_range
    size = t.get_params(blank(image), t.size, t.longest, *scale, *aspect)
    return apply(v1_resize(t, size, t.interpolation), image)


def _center_crop_or_pad(t: Any, plan: Plan) -> Plan:
    return geometry.center_crop(plan, t.size, v1_fill(plan, t.fill))


def _maybe_to_tensor(t: Any, plan: Plan) -> Plan:
    return to_tensor(plan) if plan.kind is Image.Image else converted(plan, t, type(t))


_TO_RGB = SKETCH.rule(lambda t: t, "moves")
# By name, since not every release has all of them.
_BY_NAME: dict[str, Rule | Container] = {
    "ResizeKeepRatio": Rule(_resize_keep_ratio, drawing_always(7, 10), "resizes"),
    "CenterCropOrPad": Rule(recorded_by(_center_crop_or_pad), like(size=[8, 21], fill=[0, 7])),
    "MaybeToTensor": Rule(recorded_by(_maybe_to_tensor), effect="converts"),
    "MaybeConvertMode": _TO_RGB,
    _internals.OPEN_CLIPS_TO_RGB: _TO_RGB,
    "color_jitter": Wrapper("transf"),
    "gray_scale": Wrapper("transf"),
}
RULES = {getattr(transform, name, None): rule for name, rule in _BY_NAME.items()}

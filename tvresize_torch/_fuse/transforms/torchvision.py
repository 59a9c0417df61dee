"""Rules for torchvision's v1 and v2 transforms and its presets, and for our own two transforms.

Attributes are read at each call. Sizes, crops and random numbers come from torchvision's code.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms import functional as F
from torchvision.tv_tensors import Mask

from ... import _internals
from ..._adapters.transforms import RandomResizedCrop, Resize
from ..._arguments.modes import mode_name, tensor_mode
from ..._functions.matches import tensor_rule
from .. import geometry, layouts, methods
from ..calls import NotFusable
from ..deferred import Deferred, Step, real
from ..plan import Method, Plan
from ..tables import key_of
from .rules import (
    Call,
    Rule,
    blank,
    draw_for,
    drawing,
    given,
    in_samples_too,
    like,
    recorded_by,
    skipped,
)
from .samples import Apply

_V1_FLOATS = "v1 resizes tensors in float32, which no match reproduces"

# ---- Resizing ----


def v1_resized(plan: Plan, size: Sequence[int], interpolation: Any, antialias: Any = True) -> Plan:
    if plan.kind is not Image.Image:
        raise NotFusable(_V1_FLOATS)
    if isinstance(interpolation, str):
        raise NotFusable("v1 takes no string as its interpolation")
    return v2_resized(plan, size, interpolation, antialias)


def v1_resized_to(plan: Plan, size: Any, interpolation: Any) -> Plan:
    return v1_resized(plan, _internals.resized_size(plan.canvas, size, None), interpolation)


def v1_resize(t: Any, size: Any, interpolation: Any) -> Step:
    """The call of `F.resize` in another library's transform."""
    return Step(type(t).__name__, v1_resized_to, F.resize, (size, interpolation))


def v2_resized(plan: Plan, size: Sequence[int], interpolation: Any, antialias: Any) -> Plan:
    if plan.kind is Mask:
        if mode_name(interpolation) == "nearest-exact":
            raise NotFusable("whether a mask gets nearest-exact depends on torchvision's release")
        return methods.as_torchvision(plan, size, "nearest", False)
    if plan.kind is not Image.Image:
        return methods.as_torchvision(plan, size, interpolation, antialias)
    if antialias is False:
        raise NotFusable("torchvision warns of antialias=False")
    return methods.as_pillow(plan, size, interpolation)


def _our_resized(t: Resize | RandomResizedCrop, plan: Plan, size: Sequence[int]) -> Plan:
    if plan.kind is Mask:
        raise NotFusable("our own transforms are fused on images only")
    if plan.kind is Image.Image and t.match in (None, "pillow"):
        return v2_resized(plan, size, t.interpolation, t.antialias)
    if t.match is None:
        raise NotFusable("without a match, the last bits depend on the device and the other steps")
    if plan.kind is Image.Image and t.antialias is False:
        raise NotFusable("it warns of antialias=False")
    mode, antialias = tensor_mode(t.interpolation, t.antialias, t.match)
    rule = tensor_rule(t.match, mode, antialias, torch.uint8)
    return plan.resize(size, Method(mode, antialias, rule), layouts.COPIED)


def _resized(t: Any, plan: Plan, max_size: int | None = None) -> Plan:
    size = _internals.resized_size(plan.canvas, t.size, max_size)
    if isinstance(t, (Resize, RandomResizedCrop)):
        return _our_resized(t, plan, size)
    resized = v2_resized if isinstance(t, v2.Transform) else v1_resized
    return resized(plan, size, t.interpolation, t.antialias)


def _v1_resized_crop(t: Any, image: Deferred, apply: Apply) -> Any:
    box = t.get_params(blank(image), t.scale, t.ratio)
    run = given(F.resized_crop, *box, t.size, t.interpolation, t.antialias)
    return apply(Step(type(t).__name__, lambda plan: _resized(t, plan.crop(*box)), run), image)


def _v2_resized_crop(t: Any, plan: Plan, box: Any) -> Plan:
    return _resized(t, plan.crop(**box))


# ---- Cropping, padding and flipping ----


def _padded(t: Any, plan: Plan, padding: Any) -> Plan:
    if isinstance(t, v2.Transform):
        return geometry.pad(plan, padding, fill_for(t, plan), t.padding_mode)
    return geometry.pad(plan, padding, v1_fill(plan, t.fill), t.padding_mode)


def fill_for(t: Any, plan: Plan) -> Any:
    """A v2 transform's."""
    fill = _internals.fill_of(t, plan.kind)
    if plan.kind is Mask and isinstance(fill, Sequence):
        raise NotFusable("a mask is padded with one number only")
    if plan.kind is Image.Image and fill != _internals.fill_of(t, type(plan.source.pixels)):
        raise NotFusable("its fill depends on the PIL image's type")
    return fill


def v1_fill(plan: Plan, fill: Any) -> Any:
    if isinstance(fill, Sequence) and plan.kind is not Image.Image:
        raise NotFusable("v1 pads tensors with one number only")
    return fill


def _v1_random_crop(t: Any, image: Deferred, apply: Apply) -> Any:
    def padded(image: Any, padding: Any) -> Any:
        run = given(F.pad, padding, t.fill, t.padding_mode)
        return apply(Step("RandomCrop's padding", lambda p: _padded(t, p, padding), run), image)

    if t.padding is not None:
        image = padded(image, t.padding)
    if t.pad_if_needed:
        _, height, width = F.get_dimensions(blank(image))
        for padding in ([t.size[1] - width, 0], [0, t.size[0] - height]):
            image = padded(image, padding) if max(padding) > 0 else image
    box = t.get_params(blank(image), t.size)
    return apply(Step("RandomCrop", Plan.crop, F.crop, box), image)


def _v2_random_crop(t: Any, plan: Plan, drawn: Any) -> Plan:
    plan = _padded(t, plan, drawn["padding"]) if drawn["needs_pad"] else plan
    box = drawn["top"], drawn["left"], drawn["height"], drawn["width"]
    return plan.crop(*box) if drawn["needs_crop"] else plan


def _v1_flip(t: Any, image: Deferred, apply: Apply) -> Any:
    if draw_for(t.p) < t.p:
        return apply(Step("RandomHorizontalFlip", Plan.mirror, F.hflip), image)
    return skipped(t, image)


# ---- Converting ----


def converted(plan: Plan, run: Callable[[Any], Tensor], *key: Any) -> Plan:
    """`run` sees the table as the type that the image would have."""
    return plan.convert((plan.kind, *key), lambda ramp: run(ramp.as_subclass(plan.kind)))


def to_tensor(plan: Plan) -> Plan:
    if plan.kind is not Image.Image:
        raise NotFusable("it takes PIL images only")
    plan = plan.copied(Tensor, "planar")
    plan.table = plan.table.then(F.to_tensor, lambda ramp: F.to_tensor(F.to_pil_image(ramp)))
    plan.by_torch = True
    return plan


def pil_to_tensor(plan: Plan, kind: type = Tensor) -> Plan:
    if plan.kind is not Image.Image:
        raise NotFusable("it takes PIL images only")
    return plan.copied(kind, "interleaved")


def if_pil(record: Callable[[Plan], Plan]) -> Call:
    """For a conversion that leaves tensors as they are."""
    return recorded_by(lambda _, plan: record(plan) if plan.kind is Image.Image else plan)


def _to_image(_: Any, plan: Plan) -> Plan:
    if plan.kind is Image.Image:
        return pil_to_tensor(plan, tv_tensors.Image)
    return plan if plan.kind is Mask else plan.but(kind=tv_tensors.Image)


def _to_pure_tensor(_: Any, plan: Plan) -> Plan:
    return plan if plan.kind is Image.Image else plan.but(kind=Tensor)


def _pointwise(*attributes: str) -> Call:
    """For a function of single values that depends on these attributes alone."""

    def record(t: Any, plan: Plan) -> Plan:
        if plan.kind is Image.Image:
            raise NotFusable("it takes tensors only")
        values = tuple([getattr(t, name) for name in attributes])
        by_type = values[0] if isinstance(values[0], dict) and plan.kind is not Mask else None
        if by_type is not None and by_type.get(plan.kind, by_type.get("others")) is None:
            raise NotFusable("torchvision warns of a dtype of None")
        changed = converted(plan, t, type(t), key_of(values))
        stays_a_view = getattr(t, "inplace", False) and changed.layout != plan.layout
        return changed.but(layout=None) if stays_a_view else changed

    return recorded_by(record)


# ---- Presets ----


def _preset_resize(p: Any) -> Step:
    def record(plan: Plan) -> Plan:
        size = _internals.resized_size(plan.canvas, p.resize_size, None)
        return v1_resized(plan, size, p.interpolation, p.antialias)

    run = given(F.resize, p.resize_size, p.interpolation, None, p.antialias)
    return Step("resize", record, run)


def _preset_crop(p: Any) -> Step:
    return Step("center_crop", geometry.center_crop, F.center_crop, (p.crop_size,))


def _preset_floats(p: Any) -> Step:
    """Without a mean, as in the detectors' preset, it only converts."""

    def run(image: Any) -> Tensor:
        image = image if isinstance(image, Tensor) else F.pil_to_tensor(image)
        image = F.convert_image_dtype(image, torch.float32)
        return F.normalize(image, p.mean, p.std) if hasattr(p, "mean") else image

    def record(plan: Plan) -> Plan:
        key = key_of((p.mean, p.std)) if hasattr(p, "mean") else None
        plan = pil_to_tensor(plan) if plan.kind is Image.Image else plan
        return converted(plan, run, _preset_floats, key).but(copies=plan.copies + 1 + bool(key))

    return Step("normalize" if hasattr(p, "mean") else "convert_image_dtype", record, run)


def _classification(p: Any, image: Deferred, apply: Apply) -> Any:
    return apply(_preset_floats(p), apply(_preset_crop(p), apply(_preset_resize(p), image)))


def _segmentation(p: Any, image: Deferred, apply: Apply) -> Any:
    resized = apply(_preset_resize(p), image) if isinstance(p.resize_size, list) else image
    return apply(_preset_floats(p), resized)


def _video(p: Any, clips: Deferred, apply: Apply) -> Any:
    if len(clips.shape) not in (4, 5):  # the step cannot fit, and the preset says what is wrong
        return apply(Step("VideoClassification", Plan.copy, p, ndim=4), clips)
    *leading, channels, height, width = clips.shape
    clips.calls.passed["resize", _V1_FLOATS] += 1
    frames = clips.real().view(-1, channels, height, width)
    frames = F.resize(frames, p.resize_size, p.interpolation, antialias=False)
    frames = real(apply(_preset_floats(p), apply(_preset_crop(p), frames)))
    return frames.view(*leading, channels, *p.crop_size).transpose(-4, -3)


# ---- The table ----

_BICUBIC = InterpolationMode.BICUBIC
_RESIZE = Rule(
    recorded_by(lambda t, plan: _resized(t, plan, t.max_size)),
    like(size=[9, (20, 7), 8], max_size=[None, None, 10], interpolation=[_BICUBIC] * 3),
    "resizes",
)
_RESIZED_CROPS = like(size=[9, (20, 7)], interpolation=[_BICUBIC] * 2)
_CENTER_CROP = Rule(
    recorded_by(lambda t, plan: geometry.center_crop(plan, t.size)), like(size=[8, (16, 7), 21])
)
_RANDOM_CROPS = like(size=[8, (20, 25)], padding=[None, [1, 2]], pad_if_needed=[False, True])
_PAD = Rule(
    recorded_by(lambda t, plan: _padded(t, plan, t.padding)),
    like(padding=[[1, 2, 3, 4], 2], fill=[0, 7]),
)
_FLIPS = like(p=[0, 0.3, 0.7, 1])
_CONVERT = Rule(_pointwise("dtype"), like(dtype=[torch.float32]), "converts")
_NORMALIZE = Rule(
    _pointwise("mean", "std"),
    like(mean=[(0.1, 0.2, 0.3)], std=[(0.7, 0.6, 0.5)]),
    "normalises",
)

_V2_RESIZED_CROP = drawing(_v2_resized_crop, _RESIZED_CROPS, "resizes")
# By name, those that draw nothing and that v1 and v2 do alike.
_SHARED = {
    "Resize": _RESIZE,
    "CenterCrop": _CENTER_CROP,
    "Pad": _PAD,
    "ConvertImageDtype": _CONVERT,
    "Normalize": _NORMALIZE,
}
_V2_ONLY = {
    "ToTensor": Rule(if_pil(to_tensor), effect="converts"),
    "PILToTensor": Rule(if_pil(pil_to_tensor)),
    "ToImage": Rule(recorded_by(_to_image)),
    "ToPureTensor": Rule(recorded_by(_to_pure_tensor)),
    "ToDtype": Rule(
        _pointwise("dtype", "scale"), like(dtype=[torch.float32], scale=[True]), "converts"
    ),
}
# Subclasses may do anything, so a transform's type must be one of these exactly.
RULES: dict[type, Rule] = {
    **{getattr(v1, name): rule for name, rule in _SHARED.items()},
    **{getattr(v2, name): in_samples_too(rule) for name, rule in (_SHARED | _V2_ONLY).items()},
    Resize: _RESIZE,
    RandomResizedCrop: _V2_RESIZED_CROP._replace(on_sample=None),
    v1.RandomResizedCrop: Rule(_v1_resized_crop, _RESIZED_CROPS, "resizes"),
    v2.RandomResizedCrop: _V2_RESIZED_CROP,
    v1.RandomCrop: Rule(_v1_random_crop, _RANDOM_CROPS),
    v2.RandomCrop: drawing(_v2_random_crop, _RANDOM_CROPS),
    v1.RandomHorizontalFlip: Rule(_v1_flip, _FLIPS),
    v2.RandomHorizontalFlip: drawing(lambda t, plan, _: plan.mirror(), _FLIPS, is_by_chance=True),
    v1.ToTensor: Rule(recorded_by(lambda _, plan: to_tensor(plan)), effect="converts"),
    v1.PILToTensor: Rule(recorded_by(lambda _, plan: pil_to_tensor(plan))),
    _internals.ImageClassification: Rule(
        _classification, like(crop_size=[8], resize_size=[9]), "several"
    ),
    _internals.SemanticSegmentation: Rule(_segmentation, like(resize_size=[9, None]), "several"),
    _internals.ObjectDetection: Rule(
        lambda p, image, apply: apply(_preset_floats(p), image), effect="several"
    ),
    _internals.VideoClassification: Rule(
        _video, like(crop_size=[(8, 7)], resize_size=[(9, 11)]), "several"
    ),
}

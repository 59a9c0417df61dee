"""torchvision's v1 and v2 transforms and its presets, and our own two transforms.

Attributes are read at each call. Sizes, crops and random numbers come from torchvision's code.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import functional as F
from torchvision.transforms import v2

from .. import _internals
from .._adapters.transforms import RandomResizedCrop, Resize
from .._arguments.modes import tensor_mode
from .._functions.matches import tensor_rule
from . import methods
from .plan import Method, Plan, Sides
from .steps import Adapter, Move, Step, chosen_by, fixed, recorded_by
from .tables import frozen
from .unfit import Unfit

# ---- Resizing ----


def v1_method(interpolation: Any, antialias: bool | None, plan: Plan, size: Sides) -> Method:
    if plan.kind is not Image.Image:
        raise Unfit("v1 resizes tensors in float32, which no match reproduces")
    if isinstance(interpolation, str):
        raise Unfit("v1 takes no string as its interpolation")
    return _v2_method(interpolation, antialias, plan, size)


def _v2_method(interpolation: Any, antialias: bool | None, plan: Plan, size: Sides) -> Method:
    if plan.kind is not Image.Image:
        return methods.torchvisions(interpolation, antialias, plan, size)
    if antialias is False:
        raise Unfit("torchvision warns of antialias=False")
    return methods.pillows(interpolation, plan, size)


def _method(t: Any, plan: Plan, size: Sides) -> Method:
    if not isinstance(t, v2.Transform):
        return v1_method(t.interpolation, t.antialias, plan, size)
    ours = isinstance(t, (Resize, RandomResizedCrop))
    if not ours or (plan.kind is Image.Image and t.match in (None, "pillow")):
        return _v2_method(t.interpolation, t.antialias, plan, size)
    mode, antialias = tensor_mode(t.interpolation, t.antialias)
    tensor_rule(t.match, mode, antialias, torch.uint8)  # raises if they do not go together
    return Method(mode, antialias, t.match)


def resized(
    plan: Plan, size: Any, choose: Callable[[Plan, Sides], Method], max_size: int | None = None
) -> Plan:
    return plan.resize(_internals.resized_size(plan.canvas, size, max_size), choose)


def _resize(t: Any, plan: Plan) -> Plan:
    return resized(plan, t.size, partial(_method, t), t.max_size)


def _v1_resized_crop(t: Any, plan: Plan) -> Move:
    box = t.get_params(methods.blank(plan), t.scale, t.ratio)
    return Move(
        lambda plan: resized(plan.crop(*box), t.size, partial(_method, t)),
        lambda image: F.resized_crop(image, *box, t.size, t.interpolation, t.antialias),
    )


def _v2_resized_crop(t: Any, plan: Plan) -> Move:
    box = t.make_params([methods.blank(plan)])
    return Move(
        lambda plan: resized(plan.crop(**box), t.size, partial(_method, t)),
        lambda image: t.transform(image, box),
    )


# ---- Cropping, padding and flipping ----


def _padded(t: Any, plan: Plan, padding: Any) -> Plan:
    fill = _internals.fill_of(t, plan.kind) if isinstance(t, v2.Transform) else t.fill
    return pad(plan, padding, fill, t.padding_mode, takes_colours=isinstance(t, v2.Transform))


def pad(plan: Plan, padding: Any, fill: Any, mode: str, takes_colours: bool = False) -> Plan:
    if isinstance(fill, Sequence) and not (takes_colours or plan.kind is Image.Image):
        raise Unfit("v1 pads tensors with one number only")
    padded = plan.pad(_internals.margins_of(padding), fill, mode)
    if padded.fill is None and padded.table.is_identity:  # padding by 0 makes a new image too
        return padded.but(fill=(0,) * plan.channels)
    return padded


def center_crop(plan: Plan, size: Any, fill: Any = 0, mode: str = "constant") -> Plan:
    height, width = _internals.crop_size(size)
    if height > plan.canvas[0] or width > plan.canvas[1]:
        plan = pad(plan, _internals.crop_padding(height, width, *plan.canvas), fill, mode)
    top, left = _internals.crop_anchor(height, width, *plan.canvas)
    return plan.crop(top, left, height, width)


def _v1_random_crop(t: Any, plan: Plan) -> Move:
    """v1 has no function for the padding that it adds to an image that is too small."""
    if t.padding is not None:
        plan = _padded(t, Plan.of(methods.blank(plan)).but(kind=plan.kind), t.padding)
    if t.pad_if_needed and (plan.canvas[0] < t.size[0] or plan.canvas[1] < t.size[1]):
        raise Unfit("the image is smaller than the crop")
    box = t.get_params(methods.blank(plan), t.size)

    def record(plan: Plan) -> Plan:
        return (plan if t.padding is None else _padded(t, plan, t.padding)).crop(*box)

    def run(image: Any) -> Any:
        if t.padding is not None:
            image = F.pad(image, t.padding, t.fill, t.padding_mode)
        return F.crop(image, *box)

    return Move(record, run)


def _v2_random_crop(t: Any, plan: Plan) -> Move:
    drawn = t.make_params([methods.blank(plan)])

    def record(plan: Plan) -> Plan:
        box = drawn["top"], drawn["left"], drawn["height"], drawn["width"]
        return (_padded(t, plan, drawn["padding"]) if drawn["needs_pad"] else plan).crop(*box)

    return Move(record, lambda image: t.transform(image, drawn))


_FLIP = Move(Plan.mirror, v2.functional.horizontal_flip)
_STAY = Move(lambda plan: plan, lambda image: image)


def _flip(t: Any, plan: Plan) -> Move:
    return _FLIP if torch.rand(1) < t.p else _STAY


# ---- Converting ----


def _converted(plan: Plan, run: Callable[[Any], Tensor], *key: Any) -> Plan:
    """`run` sees the table in the form that the image would have, and decides the next form."""

    def on_table(ramp: Tensor) -> Tensor:
        is_pil = plan.kind is Image.Image
        return run(F.to_pil_image(ramp) if is_pil else ramp.as_subclass(plan.kind))

    return plan.convert((plan.kind, *key), on_table)


def to_tensor(plan: Plan) -> Plan:
    """`ToTensor`, for a PIL image."""
    plan = _converted(plan, F.to_tensor, F.to_tensor, torch.get_default_dtype())
    return plan.but(kind=Tensor, interleaved=False)


def if_pil(record: Callable[[Plan], Plan]) -> Adapter:
    """For a conversion that leaves tensors as they are."""
    return recorded_by(lambda _, plan: record(plan) if plan.kind is Image.Image else plan)


def as_tensor(plan: Plan) -> Plan:
    """`PILToTensor`, for a PIL image."""
    return plan.but(kind=Tensor)


def _v1_pil_to_tensor(_: Any, plan: Plan) -> Plan:
    if plan.kind is not Image.Image:
        raise Unfit("it takes PIL images only")
    return as_tensor(plan)


def _to_pure_tensor(_: Any, plan: Plan) -> Plan:
    return plan if plan.kind is Image.Image else as_tensor(plan)


def _pointwise(*attributes: str) -> Adapter:
    """For a function of single values that depends on these attributes alone."""

    def record(t: Any, plan: Plan) -> Plan:
        if plan.kind is Image.Image:
            raise Unfit("it takes tensors only")
        values = [getattr(t, name) for name in attributes]
        key = [frozen(list(v.items()) if isinstance(v, dict) else v) for v in values]
        return _converted(plan, t, type(t), *key)

    return recorded_by(record)


# ---- Presets ----


def _preset_resize(p: Any) -> Step:
    def is_skipped() -> bool:
        return type(p) is _internals.SemanticSegmentation and not isinstance(p.resize_size, list)

    def run(image: Any) -> Any:
        if is_skipped():
            return image
        return F.resize(image, p.resize_size, p.interpolation, antialias=p.antialias)

    def record(plan: Plan) -> Plan:
        if is_skipped():
            return plan
        return resized(plan, p.resize_size, partial(v1_method, p.interpolation, p.antialias))

    return fixed("resize", run, record)


def _preset_crop(p: Any) -> Step:
    return fixed(
        "center_crop",
        lambda image: F.center_crop(image, p.crop_size),
        lambda plan: center_crop(plan, p.crop_size),
    )


def _preset_floats(p: Any) -> Step:
    """Without a mean, as in the detectors' preset, it only converts."""

    def run(image: Any) -> Tensor:
        image = image if isinstance(image, Tensor) else F.pil_to_tensor(image)
        image = F.convert_image_dtype(image, torch.float32)
        return F.normalize(image, p.mean, p.std) if hasattr(p, "mean") else image

    def record(plan: Plan) -> Plan:
        key = [frozen(p.mean), frozen(p.std)] if hasattr(p, "mean") else []
        return as_tensor(_converted(plan, run, _preset_floats, *key))

    return fixed("convert and normalize" if hasattr(p, "mean") else "convert", run, record)


def _video_preset(p: Any) -> list[Step]:
    def resize(clips: Tensor) -> Tensor:
        frames = clips.view(-1, *clips.shape[-3:])
        frames = F.resize(frames, p.resize_size, p.interpolation, antialias=False)
        return frames.unflatten(0, clips.shape[:-3])

    def record(plan: Plan) -> Plan:
        return resized(plan, p.resize_size, partial(v1_method, p.interpolation, False))

    to_channels_first = Step("permute", lambda clips: clips.transpose(-4, -3))
    return [fixed("resize", resize, record), _preset_crop(p), _preset_floats(p), to_channels_first]


# Subclasses may do anything, so a transform's type must be one of these exactly.
CONTAINERS: dict[type, Callable[[Any], Any]] = {
    v1.Compose: lambda t: t.transforms,
    v2.Compose: lambda t: t.transforms,
    torch.nn.Sequential: list,
}
ADAPTERS: dict[type, Adapter] = {
    **dict.fromkeys([v1.Resize, v2.Resize, Resize], recorded_by(_resize)),
    v1.RandomResizedCrop: chosen_by(_v1_resized_crop),
    **dict.fromkeys([v2.RandomResizedCrop, RandomResizedCrop], chosen_by(_v2_resized_crop)),
    **dict.fromkeys(
        [v1.CenterCrop, v2.CenterCrop], recorded_by(lambda t, plan: center_crop(plan, t.size))
    ),
    v1.RandomCrop: chosen_by(_v1_random_crop),
    v2.RandomCrop: chosen_by(_v2_random_crop),
    **dict.fromkeys([v1.Pad, v2.Pad], recorded_by(lambda t, plan: _padded(t, plan, t.padding))),
    **dict.fromkeys([v1.RandomHorizontalFlip, v2.RandomHorizontalFlip], chosen_by(_flip)),
    v1.ToTensor: recorded_by(lambda _, plan: to_tensor(plan)),
    v2.ToTensor: if_pil(to_tensor),
    v1.PILToTensor: recorded_by(_v1_pil_to_tensor),
    v2.PILToTensor: if_pil(as_tensor),
    v2.ToImage: recorded_by(lambda _, plan: plan.but(kind=tv_tensors.Image)),
    v2.ToPureTensor: recorded_by(_to_pure_tensor),
    **dict.fromkeys([v1.ConvertImageDtype, v2.ConvertImageDtype], _pointwise("dtype")),
    v2.ToDtype: _pointwise("dtype", "scale"),
    **dict.fromkeys([v1.Normalize, v2.Normalize], _pointwise("mean", "std")),
    _internals.ImageClassification: lambda p: [
        _preset_resize(p),
        _preset_crop(p),
        _preset_floats(p),
    ],
    _internals.SemanticSegmentation: lambda p: [_preset_resize(p), _preset_floats(p)],
    _internals.ObjectDetection: lambda p: [_preset_floats(p)],
    _internals.VideoClassification: _video_preset,
}

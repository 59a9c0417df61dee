"""Rules for torchvision's augmentations. Each runs the transform's own code on a stand-in.

So there is no rule to compare with the library. Each operation is checked instead.
"""

from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple

from PIL import Image
from torchvision import transforms as v1
from torchvision.transforms import functional as F
from torchvision.transforms import v2
from torchvision.tv_tensors import Mask

from ... import _internals
from ..augmenting import operations
from ..augmenting.erasing import erased
from ..augmenting.sketch import Recording, Sketch, recorded, sketched
from ..borrowing import with_globals
from ..calls import CUSTOMISED
from ..deferred import Deferred
from ..plan import Plan
from .rules import Effect, Rule, name_of
from .samples import Apply, Leaves, OnSample, by_leaf

_NOT_PIL = "it is fused on PIL images only"
# The functions that would ask a sketch for its pixels. All others end in its methods.
_OPERATIONS = {
    "adjust_brightness": operations.BRIGHTNESS,
    "adjust_contrast": operations.CONTRAST,
    "adjust_hue": operations.HUE,
    "adjust_saturation": operations.SATURATION,
    "adjust_sharpness": operations.SHARPNESS,
    "autocontrast": operations.AUTOCONTRAST,
    "equalize": operations.EQUALIZE,
    "rgb_to_grayscale": operations.GRAYSCALE,
}
_V1_RECORDED = {
    getattr(F, name): recorded(known, getattr(F, name)) for name, known in _OPERATIONS.items()
}

# v2 finds a function's kernel by the type of its input.
for _function in _internals.v2_functions():
    if _known := _OPERATIONS.get(_function.__name__):
        _internals.register_kernel(_function, Sketch)(recorded(_known, _function))


class _V1Functions:
    """In place of the module."""

    def __getattr__(self, name: str) -> Any:
        function = getattr(F, name)
        return _V1_RECORDED.get(function, function)


def _helpers_of(function: Any) -> dict[str, Any]:
    """The global functions that it calls."""
    values = ((name, function.__globals__.get(name)) for name in function.__code__.co_names)
    return {name: value for name, value in values if type(value) is FunctionType}


def _v1_code(t: Any) -> Any:
    """A copy of its `forward` that calls our functions, as do its helpers."""
    forward, ours = type(t).forward, {"F": _V1Functions()}
    helpers = {name: with_globals(helper, ours) for name, helper in _helpers_of(forward).items()}
    return partial(with_globals(forward, ours | helpers), t)


def _objection_to_v1(t: Any, plan: Plan) -> str | None:
    forward = type(t).forward
    is_stock = all(
        each.__globals__ is forward.__globals__ for each in _helpers_of(forward).values()
    )
    return _objection_to_sketch(t, plan) if is_stock else CUSTOMISED


def _objection_to_sketch(t: Any, plan: Plan) -> str | None:
    if plan.kind is not Image.Image:
        return _NOT_PIL
    by_type = any(issubclass(kind, Image.Image) for kind in _internals.types_with_a_fill(t))
    return "its fill depends on the PIL image's type" if by_type else None


def _objection_to_erasing(_: Any, plan: Plan) -> str | None:
    is_one = plan.kind not in (Image.Image, Mask) and len(plan.shape) == 3
    return None if is_one and not plan.source.stays_on_gpu else "it is fused on one CPU tensor only"


class _StandIn(NamedTuple):
    """A sketch, or a handle for erasing."""

    run: Callable[[Callable[[Any], Any], Deferred, Recording], Any]
    objection: Callable[[Any, Plan], str | None]

    def rule(self, code_of: Callable[[Any], Any], effect: Effect) -> Rule:
        """`code_of` gives a transform's code, as a function of the image."""

        def call(t: Any, image: Deferred, apply: Apply) -> Any:
            return self.run(code_of(t), image, Recording(name_of(t), image.calls, apply))

        return Rule(call, lambda t: [], effect, self.objection)

    def v2_rule(self, effect: Effect, on_sample: OnSample | None = None) -> Rule:
        rule = self.rule(lambda t: t.forward, effect)
        return rule._replace(on_sample=on_sample or by_leaf(self.on_leaf))

    def on_leaf(self, t: Any, image: Deferred, drawn: Any, apply: Apply) -> Any:
        recording = Recording(type(t).__name__, image.calls, apply)
        if reason := self.objection(t, image.plans[0]):
            image.calls.passed[recording.name, reason] += 1
            return t.transform(image.real(), drawn)
        return self.run(lambda stand_in: t.transform(stand_in, drawn), image, recording)


SKETCH = _StandIn(sketched, _objection_to_sketch)
_V1_SKETCH = _StandIn(sketched, _objection_to_v1)
_HANDLE = _StandIn(erased, _objection_to_erasing)
ERASING = _HANDLE.rule(lambda t: getattr(t, "forward", t), "moves")


def _on_its_one_image(t: Any, arguments: tuple[Any, ...], leaves: Leaves) -> Any:
    """AutoAugment and its like go through a sample in their own way."""
    recording = Recording(type(t).__name__, leaves.calls, leaves.apply)

    def lent(leaf: Any) -> Any:
        owed = leaves.owed_for(t, leaf) if isinstance(leaf, Image.Image) else None
        if owed is None or _objection_to_sketch(t, owed.image.plans[0]):
            return leaves.finished(leaf)
        sketches.append(Sketch(owed.image, recording))
        return sketches[-1]

    def taken_back(leaf: Any) -> Any:
        return leaves.blank_for(leaf.image) if type(leaf) is Sketch else leaf

    sketches: list[Sketch] = []
    sample = t.forward(*_internals.tree_map(lent, arguments))
    if sketches:
        recording.close()
    else:
        leaves.calls.passed[recording.name, _NOT_PIL] += 1
    return _internals.tree_map(taken_back, sample)


_POLICIES = "AutoAugment", "RandAugment", "TrivialAugmentWide"
_WARPS = "RandomAffine", "RandomRotation"
_COLOURS = (
    *("ColorJitter", "Grayscale", "RandomGrayscale", "RandomAdjustSharpness", "RandomAutocontrast"),
    *("RandomEqualize", "RandomInvert", "RandomPosterize", "RandomSolarize"),
)
_ON_COLOURS = SKETCH.v2_rule("augments", by_leaf(SKETCH.on_leaf, is_for_images=True))
RULES: dict[type, Rule] = {
    **{
        getattr(v1, name): _V1_SKETCH.rule(_v1_code, "augments")
        for name in _POLICIES + _WARPS + _COLOURS
    },
    **{getattr(v2, name): SKETCH.v2_rule("augments", _on_its_one_image) for name in _POLICIES},
    **{getattr(v2, name): SKETCH.v2_rule("augments") for name in _WARPS},
    **{getattr(v2, name): _ON_COLOURS for name in (*_COLOURS, "RandomPhotometricDistort")},
    v1.RandomVerticalFlip: _V1_SKETCH.rule(_v1_code, "moves"),
    v2.RandomVerticalFlip: SKETCH.v2_rule("moves"),
    v1.RandomErasing: ERASING,
    v2.RandomErasing: _HANDLE.v2_rule("moves"),
}

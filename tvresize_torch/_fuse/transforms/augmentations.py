"""Rules for torchvision's augmentations. Each runs the transform's own code on a stand-in.

So there is no rule to compare with the library. Each operation is checked instead.
"""

from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

from PIL import Image
from torchvision import transforms as v1
from torchvision.transforms import functional as F
from torchvision.transforms import v2

from ... import _internals
from ..augmenting import operations
from ..augmenting.erasing import erased
from ..augmenting.sketch import Recording, Sketch, recorded, sketched
from ..borrowing import with_globals
from ..deferred import Deferred
from ..plan import Plan
from .rules import Apply, Rule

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


def _recording(function: Any) -> Callable[..., Any]:
    """A copy of v1's `function` that calls ours, as do its helpers in the same module."""
    replaced: dict[str, Any] = {"F": _V1Functions()}
    for name in function.__code__.co_names:
        helper = function.__globals__.get(name)
        if type(helper) is FunctionType and helper.__globals__ is function.__globals__:
            replaced[name] = with_globals(helper, {"F": replaced["F"]})
    return with_globals(function, replaced)


def objection_to_sketch(t: Any, plan: Plan) -> str | None:
    if plan.kind is not Image.Image:
        return "it is fused on PIL images only"
    by_type = any(issubclass(kind, Image.Image) for kind in _internals.types_with_a_fill(t))
    return "its fill depends on the PIL image's type" if by_type else None


def on_a_sketch(code_of: Callable[[Any], Any], effect: Any = "augments") -> Rule:
    """`code_of` gives a transform's code, as a function of the image."""

    def call(t: Any, image: Deferred, apply: Apply) -> Any:
        return sketched(code_of(t), image, Recording(type(t).__name__, image, apply))

    return Rule(call, lambda t: [], effect, objection_to_sketch)


def _erase(t: Any, image: Deferred, apply: Apply) -> Any:
    return erased(getattr(t, "forward", t), image, Recording(type(t).__name__, image, apply))


def _objection_to_erasing(_: Any, plan: Plan) -> str | None:
    is_one = plan.kind is not Image.Image and len(plan.shape) == 3 and not plan.source.stays_on_gpu
    return None if is_one else "it is fused on one tensor on the CPU only"


def _v1_code(t: Any) -> Any:
    return partial(_recording(type(t).forward), t)


ERASING = Rule(_erase, lambda t: [], "moves", _objection_to_erasing)

_NAMES = (
    *("AutoAugment", "RandAugment", "TrivialAugmentWide", "RandomAffine", "RandomRotation"),
    *("ColorJitter", "Grayscale", "RandomGrayscale", "RandomAdjustSharpness", "RandomAutocontrast"),
    *("RandomEqualize", "RandomInvert", "RandomPosterize", "RandomSolarize"),
)
RULES: dict[type, Rule] = {v1.RandomErasing: ERASING, v2.RandomErasing: ERASING}
for _library, _code_of in ((v1, _v1_code), (v2, lambda t: t.forward)):
    RULES |= dict.fromkeys([getattr(_library, name) for name in _NAMES], on_a_sketch(_code_of))
    RULES[_library.RandomVerticalFlip] = on_a_sketch(lambda t: t.forward, "moves")

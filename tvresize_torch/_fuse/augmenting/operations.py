"""The operations on PIL images that a plan can hold, each with the arguments of its check."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from PIL import Image
from PIL.Image import Resampling, Transform, Transpose

from .. import check, sources
from ..calls import DIFFERS, NO_FASTER, NotFusable
from ..deferred import Step
from ..plan import Plan
from . import programs
from .programs import Kind, Operation

_LARGEST_FACTOR = 1e6
_MODES = {
    Resampling.NEAREST: "nearest-exact",
    Resampling.BILINEAR: "bilinear",
    Resampling.BICUBIC: "bicubic",
}


@dataclass(eq=False, frozen=True)
class Known:
    """Several libraries may have a function for it. Each is checked when it first comes."""

    record: Callable[..., Plan]  # it takes a plan, and the values that follow the image in a call
    examples: Sequence[tuple[Any, ...]] = ((),)  # of those values

    def step(self, function: Any, arguments: Any, options: dict[str, Any]) -> Step:
        def record(plan: Plan, *arguments: Any, **options: Any) -> Plan:
            if not check.once((self, function), lambda: self.agrees_with(function)):
                raise NotFusable(DIFFERS)
            longer = self.record(plan, *arguments, *options.values())
            if longer.operations and not plan.operations and not repays_a_pass(longer):
                raise NotFusable(NO_FASTER)
            return longer

        return Step("", record, function, arguments, options)

    def agrees_with(self, function: Any) -> bool:
        steps = [Step("", self.record, function, example) for example in self.examples]
        return all(map(_agrees, steps))


def repays_a_pass(plan: Plan) -> bool:
    """Whether its first operation does."""
    if plan.source.postpones():  # then a GPU will run it
        return True
    is_tiny = 3 * math.prod(plan.canvas) < sources.TINY
    return not is_tiny and (plan.method is not None or not plan.operations[0].is_cheap)


def _agrees(step: Step) -> bool:
    photo = check.photo()
    square = photo.crop((0, 0, check.HEIGHT, check.HEIGHT))
    # Few levels, so that they can be stretched, and enough pixels to equalize.
    dull = photo.resize((40, 30), Resampling.NEAREST).point(lambda level: level // 50 * 19 + 70)
    images = [photo, photo.convert("L"), square, dull]
    return check.agree(lambda image: image.then(step), step, images)


# ---- Colours ----


def _refuse_transparency(plan: Plan) -> None:
    if "transparency" in plan.source.pixels.info:
        raise NotFusable("Pillow converts the image's transparent colour too")


def _enhancer(kind: Kind, keeps_info: bool) -> Known:
    def record(plan: Plan, factor: float) -> Plan:
        if not (isinstance(factor, (int, float)) and abs(factor) <= _LARGEST_FACTOR):
            raise NotFusable("its factor is not a plain number, or is huge")
        if kind in (Kind.CONTRAST, Kind.SATURATION):
            _refuse_transparency(plan)
        return plan.augment(Operation(kind, factor, b"", keeps_info))

    # 1.1 lands on ties, which a build of Pillow that fuses its multiply-adds breaks differently.
    return Known(record, [(0.3,), (0.7,), (1.1,), (1.9,)])


def _hue(plan: Plan, factor: float) -> Plan:
    if type(factor) is not float or not -0.5 <= factor <= 0.5:
        raise NotFusable("its factor is not a float in [-0.5, 0.5]")
    if plan.table.channels == 1:
        return plan
    return plan.augment(Operation(Kind.HUE, int(factor * 255) % 256, keeps_info=False))


def _grayscale(plan: Plan, channels: int = 1) -> Plan:
    if type(channels) is not int or channels not in (1, 3):
        raise NotFusable("it asks for neither 1 nor 3 channels")
    _refuse_transparency(plan)
    is_one = channels == 1
    return plan.augment(Operation(Kind.SATURATION, 0, keeps_info=is_one, is_cheap=is_one), channels)


def _to_rgb(plan: Plan, mode: str) -> Plan:
    if mode != "RGB":
        raise NotFusable("it converts to another mode than RGB")
    if plan.table.channels == 3:
        return plan.copied(Image.Image, None)
    _refuse_transparency(plan)
    return plan.augment(Operation(Kind.SATURATION, 0, is_cheap=True), 3)


def _point(plan: Plan, levels: Any, mode: str | None = None) -> Plan:
    channels = plan.table.channels
    table = bytes(map(levels, range(256))) * channels if callable(levels) else bytes(iter(levels))
    if mode is not None or len(table) < 256 or table != table[:256] * channels:
        raise NotFusable("its table is not the same bytes for every channel")
    return plan.augment(Operation(Kind.TABLE, 0, table[:256], is_cheap=True))


BRIGHTNESS = _enhancer(Kind.BRIGHTNESS, keeps_info=False)
CONTRAST = _enhancer(Kind.CONTRAST, keeps_info=False)
SATURATION = _enhancer(Kind.SATURATION, keeps_info=True)
SHARPNESS = _enhancer(Kind.SHARPNESS, keeps_info=True)
HUE = Known(_hue, [(-0.21,), (0.0,), (0.37,)])
GRAYSCALE = Known(_grayscale, [(1,), (3,)])
CONVERT = Known(_to_rgb, [("RGB",)])
AUTOCONTRAST = Known(lambda plan: plan.augment(Operation(Kind.AUTOCONTRAST)))
EQUALIZE = Known(lambda plan: plan.augment(Operation(Kind.EQUALIZE)))
POINT = Known(_point, [(lambda level: level * 7 % 256,)])

# ---- Geometry ----


def _fill(colour: Any, channels: int) -> Sequence[int]:
    if colour is None:
        return 0, 0, 0
    levels = colour if type(colour) is tuple else (colour,)
    if len(levels) != channels or not all(type(x) is int and 0 <= x < 256 for x in levels):
        raise NotFusable("the fill is not a byte for each channel")
    return levels * (3 // channels)


def _transform(plan: Plan, size: Any, method: Any, data: Any, resample: Any, *fills: Any) -> Plan:
    if method != Transform.AFFINE or resample not in _MODES or len(data) != 6:
        raise NotFusable("only affine warps are fused, with nearest, bilinear or bicubic")
    if tuple(size) != plan.canvas[::-1]:
        raise NotFusable("it changes the image's size")
    fill = _fill(fills[-1], plan.table.channels)
    return plan.augment(programs.affine(data, plan.canvas, _MODES[resample], fill))


def _warp(resample: Resampling) -> Known:
    """The last two land on centres and edges, give or take a rounding that fusing would change."""
    matrices = [(1, 0, 0.3, 0, 1, -1.1), (1, 0.2, -2, 0, 1, 0), (0.8, 0.6, -1.3, -0.6, 0.8, 4.1)]
    matrices += [(0.8, 0.4, 0.9, 1, 0, 0), (0.6, 0.9, -0.2, 0.1, -0.1, 0)]
    fill, size = (7, 80, 250), (check.WIDTH, check.HEIGHT)
    return Known(_transform, [(size, Transform.AFFINE, m, resample, 1, fill) for m in matrices])


def _transpose(plan: Plan, method: Transpose) -> Plan:
    height, width = sides = plan.canvas
    matrices = {
        Transpose.FLIP_TOP_BOTTOM: (1, 0, 0, 0, -1, height),
        Transpose.ROTATE_180: (-1, 0, width, 0, -1, height),
    }
    if height == width:
        matrices[Transpose.ROTATE_90] = 0, -1, width, 1, 0, 0
        matrices[Transpose.ROTATE_270] = 0, 1, 0, -1, 0, height
    if method not in matrices:
        raise NotFusable("it changes the image's size")
    return plan.augment(programs.rearrangement(matrices[method], sides))


WARPS = {resample: _warp(resample) for resample in _MODES}
TRANSPOSE = Known(
    _transpose,
    [(Transpose[name],) for name in ("FLIP_TOP_BOTTOM", "ROTATE_90", "ROTATE_180", "ROTATE_270")],
)
COPY = Known(lambda plan: plan.copied(Image.Image, None))

"""A `Plan`: the steps that an image has been promised, and that one pass can still carry out.

Every adapter describes its library's steps through these methods. Nothing here touches a pixel.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from math import prod
from operator import index
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from torch import Tensor

from .tables import Table, identity
from .unfit import Unfit

Sides = tuple[int, int]  # height, width
Box = tuple[int, int, int, int]  # top, left, height, width
Margins = tuple[int, int, int, int]  # left, right, top, bottom


class Method(NamedTuple):
    """`preprocess`'s keywords of these names."""

    interpolation: str
    antialias: bool
    match: str | None


class Patches(NamedTuple):
    """`patchify`'s keywords of these names."""

    patch: int
    merge: int = 1
    frames: int = 1
    order: str = "CHW"


@dataclass(eq=False)
class Plan:
    """From `box` on, the fields are in the order in which a pass applies them. A plan is never
    changed: a step gives a new one."""

    source: Any  # a PIL image, a [..., C, H, W] tensor or a [..., H, W, C] array, of bytes
    leading: tuple[int, ...]  # the dimensions that "..." stands for
    whole: Box  # all of the source
    kind: type  # what the library would hold by now
    interleaved: bool  # and whether its channels would be innermost
    shape: tuple[int, ...]  # of the result
    box: Box
    size: Sides
    method: Method | None  # None until a resize
    flip: bool
    canvas: Sides
    offset: tuple[int, int]
    fill: tuple[int, ...] | None  # None is zero in the result
    table: Table
    patches: Patches | None = None
    spare_rows: int = 0  # of zeros, after the patches

    @staticmethod
    def of(source: Image.Image | Tensor | np.ndarray) -> "Plan":
        kind: type
        shape: tuple[int, ...]
        if isinstance(source, Image.Image):
            shape = len(source.getbands()), *source.size[::-1]
            kind, interleaved = Image.Image, True
        elif isinstance(source, Tensor):
            shape, kind, interleaved = tuple(source.shape), type(source), source.stride(-3) == 1
        else:
            shape = *source.shape[:-3], source.shape[-1], *source.shape[-3:-1]
            kind, interleaved = np.ndarray, True
        if 0 in shape:
            raise Unfit("the image is empty")
        sides, table = (shape[-2], shape[-1]), identity(shape[-3])
        whole = 0, 0, *sides
        steps = whole, sides, None, False, sides, (0, 0), None, table
        return Plan(source, shape[:-3], whole, kind, interleaved, shape, *steps)

    def but(self, **changes: Any) -> "Plan":
        """Every step of every image pays for this, and `dataclasses.replace` is far slower."""
        plan = object.__new__(Plan)
        plan.__dict__ = self.__dict__ | changes
        return plan

    @property
    def channels(self) -> int:
        return self.table.channels

    @property
    def grid(self) -> tuple[int, int, int]:
        """How many patches there are along time, height and width."""
        assert self.patches is not None
        return _grid(self, self.patches)

    @property
    def margins(self) -> Margins:
        """Between the resized image and the canvas's edges. Negative where it is cut off."""
        (top, left), (height, width), (rows, columns) = self.offset, self.size, self.canvas
        return left, columns - width - left, top, rows - height - top

    @property
    def is_padded(self) -> bool:
        (top, left), (height, width), (rows, columns) = self.offset, self.size, self.canvas
        return top > 0 or left > 0 or rows - top > height or columns - left > width

    def crop(self, top: int, left: int, height: int, width: int) -> "Plan":
        rows, columns = self.sides()
        if not (0 <= top < top + height <= rows and 0 <= left < left + width <= columns):
            raise Unfit("the crop is empty or reaches outside the image")
        offset = self.offset[0] - index(top), self.offset[1] - index(left)
        canvas = index(height), index(width)
        return self.but(shape=self.shape[:-2] + canvas, canvas=canvas, offset=offset)

    def mirror(self) -> "Plan":
        if self.flip:  # the two would cancel into a view, where the library gives a copy
            raise Unfit("a pass flips once")
        return self.but(flip=True, offset=(self.offset[0], self.margins[1]))

    def pad(self, margins: Sequence[int], fill: Any = 0, mode: str = "constant") -> "Plan":
        left, right, top, bottom = added = tuple(map(index, margins))
        if not any(added):
            return self
        if mode != "constant" or min(added) < 0:
            raise Unfit("only constant, outward padding is fused")
        pixel = _pixel(fill, self.channels)
        if not self.table.is_identity and any(pixel):
            raise Unfit("after a conversion, only padding with zeros is fused")
        stored = pixel if self.table.is_identity else None
        if self.is_padded and stored != self.fill:
            raise Unfit("a pass has one fill")
        old = self.margins
        uncovers = min(old) < 0 and any(a > 0 > b for a, b in zip(added, old, strict=True))
        plan = _trimmed(self) if uncovers else self
        rows, columns = self.sides()
        canvas = top + rows + bottom, left + columns + right
        offset = plan.offset[0] + top, plan.offset[1] + left
        return plan.but(shape=self.shape[:-2] + canvas, canvas=canvas, offset=offset, fill=stored)

    def resize(self, size: Sequence[int], choose: Callable[["Plan", Sides], Method]) -> "Plan":
        """`choose` is asked only if the size changes."""
        sides = index(size[0]), index(size[1])
        if sides == self.sides():
            return self
        if not self.table.is_identity:
            raise Unfit("it resizes converted values")
        if self.method is not None or self.flip:  # mirrored weights can round another way
            raise Unfit("a pass resizes once, before it flips")
        if min(sides) < 1:
            raise Unfit("the result is empty")
        box = self.box if self.canvas == self.size and self.offset == (0, 0) else _as_box(self)
        method, shape = choose(self, sides), self.shape[:-2] + sides
        return self.but(
            shape=shape, box=box, size=sides, method=method, canvas=sides, offset=(0, 0)
        )

    def convert(self, key: Hashable, function: Callable[[Tensor], Tensor]) -> "Plan":
        """Applies a `function` of single values. Equal keys must mean equal functions."""
        self.sides()
        if self.fill is None and self.is_padded:
            raise Unfit("it converts padding that followed a conversion")
        return self.but(table=self.table.then(key, function))

    def cut(self, patches: Patches) -> "Plan":
        patch, merge, frames, _ = patches
        height, width = self.sides()
        if height % (patch * merge) or width % (patch * merge) or len(self.leading) > 1:
            raise Unfit("the patches do not fit the image")
        if self.flip or any(self.offset) or self.canvas != self.size or self.box != self.whole:
            raise Unfit("only whole images are cut into patches")
        shape = prod(_grid(self, patches)), self.channels * frames * patch**2
        return self.but(shape=shape, patches=patches)

    def add_rows(self, count: int) -> "Plan":
        """Of zeros, after the patches."""
        rows, length = self.shape
        return self.but(shape=(rows + count, length), spare_rows=self.spare_rows + count)

    def sides(self) -> Sides:
        if self.patches is not None:
            raise Unfit("a step follows the patches")
        return self.canvas


def _grid(plan: Plan, patches: Patches) -> tuple[int, int, int]:
    patch, _, frames, _ = patches
    return -(-prod(plan.leading) // frames), plan.size[0] // patch, plan.size[1] // patch


def _pixel(fill: Any, channels: int) -> tuple[int, ...]:
    if type(fill) is int and 0 <= fill < 256:
        return (fill,) * channels
    values = list(fill) if isinstance(fill, (list, tuple)) else [fill or 0]
    if len(values) not in (1, channels) or any(value not in range(256) for value in values):
        raise Unfit("the fill is not a byte, or one for each channel")
    return tuple(int(value) for value in values) * (channels // len(values))


def _trimmed(plan: Plan) -> Plan:
    """The same result, with what the canvas cuts off taken from the box instead."""
    left, right, top, bottom = (max(-margin, 0) for margin in plan.margins)
    size = plan.size[0] - top - bottom, plan.size[1] - left - right
    if plan.method is not None or min(size) < 1:
        raise Unfit("it pads where a crop has cut")
    box = plan.box[0] + top, plan.box[1] + (right if plan.flip else left), *size
    return plan.but(box=box, size=size, offset=(plan.offset[0] + top, plan.offset[1] + left))


def _as_box(plan: Plan) -> Box:
    """The canvas as a box on the source. That can pad too, but with zeros and outside it only."""
    if plan.is_padded:
        top, left, height, width = plan.box
        _, _, rows, columns = plan.whole
        unread = left, columns - width - left, top, rows - height - top
        covers = any(min(pair) > 0 for pair in zip(plan.margins, unread, strict=True))
        if covers or any(plan.fill or ()):
            raise Unfit("it resizes padding")
    return plan.box[0] - plan.offset[0], plan.box[1] - plan.offset[1], *plan.canvas

"""A `Plan`: the steps that an image has been promised, and that one pass can still carry out.

Every adapter describes its library's steps through these methods. Nothing here touches a pixel.
"""

from collections.abc import Callable, Hashable, Sequence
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


class Plan(NamedTuple):
    """From `box` on, the fields are in the order in which a pass applies them."""

    source: Any  # a PIL image, a [..., C, H, W] tensor or a [..., H, W, C] array, of bytes
    leading: tuple[int, ...]  # the dimensions that "..." stands for
    whole: Box  # all of the source
    kind: type  # what the library would hold by now
    interleaved: bool  # and whether its channels would be innermost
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
        if isinstance(source, Image.Image):
            shape = [len(source.getbands()), source.height, source.width]
            kind, interleaved = Image.Image, True
        elif isinstance(source, Tensor):
            shape, kind, interleaved = list(source.shape), type(source), source.stride(-3) == 1
        else:
            shape = [*source.shape[:-3], source.shape[-1], *source.shape[-3:-1]]
            kind, interleaved = np.ndarray, True
        if 0 in shape:
            raise Unfit("the image is empty")
        *leading, channels, height, width = shape
        sides, table = (height, width), identity(channels)
        whole = 0, 0, height, width
        geometry = whole, sides, None, False, sides, (0, 0), None
        return Plan(source, tuple(leading), whole, kind, interleaved, *geometry, table)

    @property
    def channels(self) -> int:
        return self.table.channels

    @property
    def shape(self) -> tuple[int, ...]:
        if self.patches is None:
            return (*self.leading, self.table.channels, *self.canvas)
        row = self.channels * self.patches.frames * self.patches.patch**2
        return prod(self.grid) + self.spare_rows, row

    @property
    def grid(self) -> tuple[int, int, int]:
        """How many patches there are along time, height and width."""
        assert self.patches is not None
        patch, _, frames, _ = self.patches
        return -(-prod(self.leading) // frames), self.size[0] // patch, self.size[1] // patch

    @property
    def margins(self) -> Margins:
        """Between the resized image and the canvas's edges. Negative where it is cut off."""
        (top, left), (height, width), (rows, columns) = self.offset, self.size, self.canvas
        return left, columns - width - left, top, rows - height - top

    @property
    def is_padded(self) -> bool:
        return max(self.margins) > 0

    def crop(self, top: int, left: int, height: int, width: int) -> "Plan":
        rows, columns = self.sides()
        if not (0 <= top < top + height <= rows and 0 <= left < left + width <= columns):
            raise Unfit("the crop is empty or reaches outside the image")
        offset = self.offset[0] - index(top), self.offset[1] - index(left)
        return self._replace(canvas=(index(height), index(width)), offset=offset)

    def mirror(self) -> "Plan":
        if self.flip:  # the two would cancel into a view, where the library gives a copy
            raise Unfit("a pass flips once")
        return self._replace(flip=True, offset=(self.offset[0], self.margins[1]))

    def pad(self, margins: Sequence[int], fill: Any = 0, mode: str = "constant") -> "Plan":
        left, right, top, bottom = added = [index(margin) for margin in margins]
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
        uncovers = any(new > 0 > old for new, old in zip(added, self.margins, strict=True))
        plan = _trimmed(self) if uncovers else self
        rows, columns = self.sides()
        canvas = top + rows + bottom, left + columns + right
        offset = plan.offset[0] + top, plan.offset[1] + left
        return plan._replace(canvas=canvas, offset=offset, fill=stored)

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
        method = choose(self, sides)
        return self._replace(box=box, size=sides, method=method, canvas=sides, offset=(0, 0))

    def convert(self, key: Hashable, function: Callable[[Tensor], Tensor]) -> "Plan":
        """Applies a `function` of single values. Equal keys must mean equal functions."""
        self.sides()
        if self.fill is None and self.is_padded:
            raise Unfit("it converts padding that followed a conversion")
        return self._replace(table=self.table.then(key, function))

    def cut(self, patches: Patches) -> "Plan":
        block = patches.patch * patches.merge
        if any(side % block for side in self.sides()) or len(self.leading) > 1:
            raise Unfit("the patches do not fit the image")
        if self.flip or any(self.margins) or self.box != self.whole:
            raise Unfit("only whole images are cut into patches")
        return self._replace(patches=patches)

    def sides(self) -> Sides:
        if self.patches is not None:
            raise Unfit("a step follows the patches")
        return self.canvas


def _pixel(fill: Any, channels: int) -> tuple[int, ...]:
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
    return plan._replace(box=box, size=size, offset=(plan.offset[0] + top, plan.offset[1] + left))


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

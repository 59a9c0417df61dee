"""A `Plan`: the steps that an image has been promised, and that one pass can still carry out.

Every rule describes its library's step through these methods. Nothing here touches a pixel.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from math import prod
from operator import index
from typing import Any, NamedTuple

from PIL import Image
from torch import Tensor

from . import layouts
from .calls import NotFusable
from .layouts import Layout
from .sources import Source
from .tables import Table, identity

Sides = tuple[int, int]  # height, width
Box = tuple[int, int, int, int]  # top, left, height, width
Margins = tuple[int, int, int, int]  # left, right, top, bottom


class Method(NamedTuple):
    """The ops' arguments of these names."""

    interpolation: str
    antialias: bool
    rule: str


NEAREST = Method("nearest", False, "none")  # it also copies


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

    source: Source
    leading: tuple[int, ...]  # its dimensions before the channels
    whole: Box  # all of it
    kind: type  # what the library would hold by now,
    layout: Layout  # how that would lie in memory,
    copies: int  # and how many new images it would surely have made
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
    by_torch: bool = False  # whether torch would have converted it
    is_framed: bool = False  # whether it was ever padded, which costs a PIL image its `info`

    @staticmethod
    def of(pixels: Any) -> "Plan":
        """One that does nothing yet, to what a `Source` can hold."""
        kind: type
        if isinstance(pixels, Image.Image):
            shape = 3 if pixels.mode == "RGB" else 1, *pixels.size[::-1]
            kind, layout = Image.Image, None
        else:
            shape, kind, layout = tuple(pixels.shape), type(pixels), layouts.of(pixels)
        sides, table = (shape[-2], shape[-1]), identity(shape[-3])
        whole = 0, 0, *sides
        steps = whole, sides, None, False, sides, (0, 0), None, table
        return Plan(Source(pixels), shape[:-3], whole, kind, layout, 0, shape, *steps)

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
        patch, _, frames, _ = self.patches
        return -(-prod(self.leading) // frames), self.size[0] // patch, self.size[1] // patch

    @property
    def margins(self) -> Margins:
        """Between the resized image and the canvas's edges. Negative where it is cut off."""
        (top, left), (height, width), (rows, columns) = self.offset, self.size, self.canvas
        return left, columns - width - left, top, rows - height - top

    @property
    def is_padded(self) -> bool:
        return self.is_framed and max(self.margins) > 0

    def copied(self, kind: type, layout: Layout, **changes: Any) -> "Plan":
        """As a new image of another type."""
        layout = None if 1 in self.shape[-3:] else layout
        return self.but(kind=kind, layout=layout, copies=self.copies + 1, **changes)

    def items(self) -> list["Plan"]:
        """One for each index of the first leading dimension."""
        inner = self.but(leading=self.leading[1:], shape=self.shape[1:])
        return [inner.but(source=Source(pixels)) for pixels in self.source.pixels]

    def crop(self, top: int, left: int, height: int, width: int) -> "Plan":
        rows, columns = self.sides()
        if not (0 <= top < top + height <= rows and 0 <= left < left + width <= columns):
            raise NotFusable("the crop is empty or reaches outside the image")
        offset = self.offset[0] - index(top), self.offset[1] - index(left)
        canvas = index(height), index(width)
        layout = self.layout
        if canvas != self.canvas:
            change = layouts.SHORTENED if width == columns else layouts.NARROWED
            layout = None if 1 in canvas else change.get(layout)
        return self.but(shape=self.shape[:-2] + canvas, canvas=canvas, offset=offset, layout=layout)

    def mirror(self) -> "Plan":
        offset, layout = (self.offset[0], self.margins[1]), layouts.COPIED.get(self.layout)
        return self.but(flip=not self.flip, offset=offset, layout=layout, copies=self.copies + 1)

    def pad(self, margins: Sequence[int], fill: Any = 0, mode: str = "constant") -> "Plan":
        left, right, top, bottom = added = tuple(map(_integer, margins))
        if mode != "constant" or min(added) < 0:
            raise NotFusable("only constant, outward padding is fused")
        pixel = _pixel(fill, self.channels)
        if not any(added):
            return self.but(layout="planar" if self.layout == "planar" else None, is_framed=True)
        if not self.table.is_identity and any(pixel):
            raise NotFusable("after a conversion, only padding with zeros is fused")
        stored = pixel if self.table.is_identity else None
        if self.is_padded and stored != self.fill:
            raise NotFusable("a pass has one fill")
        old = self.margins
        uncovers = min(old) < 0 and any(a > 0 > b for a, b in zip(added, old, strict=True))
        plan = trimmed(self) if uncovers else self
        rows, columns = self.sides()
        canvas = top + rows + bottom, left + columns + right
        offset = plan.offset[0] + top, plan.offset[1] + left
        return plan.but(
            shape=self.shape[:-2] + canvas,
            canvas=canvas,
            offset=offset,
            fill=stored,
            layout=layouts.PADDED.get(self.layout),
            copies=self.copies + 1,
            is_framed=True,
        )

    def resize(self, size: Sequence[int], method: Method, change: layouts.Change) -> "Plan":
        sides = _integer(size[0]), _integer(size[1])
        if sides == self.sides():
            return self
        if not self.table.is_identity:
            raise NotFusable("it resizes converted values")
        if self.method is not None or self.flip:  # mirrored weights can round another way
            raise NotFusable("a pass resizes once, before it flips")
        if min(sides) < 1:
            raise NotFusable("the result is empty")
        box = self.box if self.canvas == self.size and self.offset == (0, 0) else _as_box(self)
        return self.but(
            shape=self.shape[:-2] + sides,
            box=box,
            size=sides,
            method=method,
            canvas=sides,
            offset=(0, 0),
            layout=None if 1 in sides else change.get(self.layout),
            copies=self.copies + 1,
        )

    def convert(self, key: Hashable, function: Callable[[Tensor], Tensor]) -> "Plan":
        """Applies a `function` of single values. Equal keys must mean equal functions."""
        self.sides()
        if self.fill is None and self.is_padded:
            raise NotFusable("it converts padding that followed a conversion")
        table = self.table.then(key, function)
        if table is self.table:
            return self.but(layout=layouts.MAYBE_COPIED.get(self.layout))
        layout, by_torch = layouts.COPIED.get(self.layout), issubclass(self.kind, Tensor)
        return self.but(table=table, layout=layout, copies=self.copies + 1, by_torch=by_torch)

    def cut(self, patches: Patches) -> "Plan":
        patch, merge, frames, _ = patches
        height, width = self.sides()
        if height % (patch * merge) or width % (patch * merge) or len(self.leading) > 1:
            raise NotFusable("the patches do not fit the image")
        if self.canvas != self.size or self.box != self.whole or self.flip or any(self.offset):
            raise NotFusable("only whole images are cut into patches")
        cut = self.but(patches=patches, layout=None)
        cut.shape = prod(cut.grid), self.channels * frames * patch**2
        return cut

    def add_rows(self, count: int) -> "Plan":
        """Of zeros, after the patches."""
        rows, length = self.shape
        return self.but(shape=(rows + count, length), spare_rows=self.spare_rows + count)

    def sides(self) -> Sides:
        if len(self.shape) < 3:
            raise NotFusable("its input is patches or a mask")
        return self.canvas


def _integer(value: Any) -> int:
    if type(value) is bool:
        raise NotFusable("torch may refuse True and False as sizes")
    return index(value)


def _pixel(fill: Any, channels: int) -> tuple[int, ...]:
    if type(fill) is int and 0 <= fill < 256:
        return (fill,) * channels
    values = list(fill) if isinstance(fill, (list, tuple)) else [0 if fill is None else fill]
    are_bytes = all(type(value) in (int, float) and value in range(256) for value in values)
    if len(values) not in (1, channels) or not are_bytes:
        raise NotFusable("the fill is not a byte, or one for each channel")
    return tuple(int(value) for value in values) * (channels // len(values))


def trimmed(plan: Plan) -> Plan:
    """The same result, with what the canvas cuts off taken from the box instead."""
    left, right, top, bottom = (max(-margin, 0) for margin in plan.margins)
    size = plan.size[0] - top - bottom, plan.size[1] - left - right
    if plan.method is not None or min(size) < 1:
        raise NotFusable("it pads where a crop has cut")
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
            raise NotFusable("it resizes padding")
    return plan.box[0] - plan.offset[0], plan.box[1] - plan.offset[1], *plan.canvas

"""A `Plan`: the steps that an image has been promised, and that one pass can still carry out.

Every rule describes its library's step through these methods. Nothing here touches a pixel.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from math import prod
from operator import index
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from torch import Tensor

from .._arguments.modes import MODES
from . import layouts
from .augmenting.programs import MOST_SIDE, Erasure, Kind, Operation, rearrangement
from .calls import FLOATS, NotFusable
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


@dataclass(eq=False, slots=True)
class Plan:
    """From `box` on, the fields are in the order in which a pass applies them. A plan is never
    changed once it is in use: a step changes a copy."""

    source: Source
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
    operations: tuple[Operation, ...]
    table: Table
    erasures: tuple[Erasure, ...] = ()
    patches: Patches | None = None
    grid: tuple[int, ...] = ()  # how many there are along time, height and width
    spare_rows: int = 0  # of zeros, after the patches
    by_torch: bool = False  # whether torch would have converted it
    is_framed: bool = False  # whether it was ever padded, which changes a PIL image's `info`

    @staticmethod
    def of(pixels: Any) -> "Plan":
        """One that does nothing yet, to what a `Source` can hold."""
        source, is_pil = Source(pixels), isinstance(pixels, Image.Image)
        kind, layout = (Image.Image, None) if is_pil else (type(pixels), layouts.of(pixels))
        shape, box, sides = source.shape, source.whole, source.whole[2:]
        table = identity(shape[-3])
        return Plan(
            source, kind, layout, 0, shape, box, sides, None, False, sides, (0, 0), None, (), table
        )

    def copy(self) -> "Plan":
        """Every step of every image pays for this, and `Plan(...)` or `copy.copy` is slower."""
        plan = object.__new__(Plan)
        plan.source, plan.kind, plan.layout = self.source, self.kind, self.layout
        plan.copies, plan.shape, plan.box = self.copies, self.shape, self.box
        plan.size, plan.method, plan.flip = self.size, self.method, self.flip
        plan.canvas, plan.offset, plan.fill = self.canvas, self.offset, self.fill
        plan.operations, plan.table, plan.erasures = self.operations, self.table, self.erasures
        plan.patches, plan.grid, plan.spare_rows = self.patches, self.grid, self.spare_rows
        plan.by_torch, plan.is_framed = self.by_torch, self.is_framed
        return plan

    def but(self, **changes: Any) -> "Plan":
        plan = self.copy()
        for name, value in changes.items():
            setattr(plan, name, value)
        return plan

    @property
    def margins(self) -> Margins:
        """Between the resized image and the canvas's edges. Negative where it is cut off."""
        (top, left), (height, width), (rows, columns) = self.offset, self.size, self.canvas
        return left, columns - width - left, top, rows - height - top

    @property
    def is_padded(self) -> bool:
        return self.is_framed and max(self.margins) > 0

    @property
    def keeps_info(self) -> bool:
        """Whether a PIL image that was never padded would still have its source's `info`."""
        return all(operation.keeps_info for operation in self.operations)

    def copied(self, kind: type, layout: Layout) -> "Plan":
        """As a new image of another type."""
        plan = self.copy()
        plan.kind, plan.layout = kind, None if 1 in self.shape[-3:] else layout
        plan.copies += 1
        return plan

    def crop(self, top: int, left: int, height: int, width: int) -> "Plan":
        (rows, columns), limit = self.sides(), Image.MAX_IMAGE_PIXELS
        if not (0 <= top < top + height <= rows and 0 <= left < left + width <= columns):
            raise NotFusable("the crop is empty or reaches outside the image")
        if self.kind is Image.Image and limit is not None and height * width > limit:
            raise NotFusable("Pillow warns of a crop this large")
        plan = self.copy()
        plan.canvas = canvas = index(height), index(width)
        plan.shape = self.shape[:-2] + canvas
        plan.offset = self.offset[0] - index(top), self.offset[1] - index(left)
        if canvas != self.canvas:
            self.refuse_if_augmented()
            change = layouts.SHORTENED if width == columns else layouts.NARROWED
            plan.layout = None if 1 in canvas else change.get(self.layout)
        return plan

    def mirror(self) -> "Plan":
        if self.erasures:
            self.refuse_if_augmented()
        if self.operations and any(operation.kind is Kind.AFFINE for operation in self.operations):
            return self.augment(rearrangement((-1, 0, self.canvas[1], 0, 1, 0), self.canvas))
        plan = self.copy()
        plan.layout, plan.copies = layouts.COPIED.get(self.layout), self.copies + 1
        plan.flip, plan.offset = not self.flip, (self.offset[0], self.margins[1])
        return plan

    def pad(self, margins: Sequence[int], fill: Any = 0, mode: str = "constant") -> "Plan":
        left, right, top, bottom = added = _integers(margins)
        if mode != "constant" or min(added) < 0:
            raise NotFusable("only constant, outward padding is fused")
        self.refuse_if_augmented()
        pixel = _pixel(fill, self.table.channels)
        if not any(added):
            return self.but(layout="planar" if self.layout == "planar" else None, is_framed=True)
        if not self.table.is_identity and any(pixel):
            raise NotFusable("after a conversion, only padding with zeros is fused")
        stored = pixel if self.table.is_identity else None
        if stored != self.fill and self.is_padded:
            raise NotFusable("a pass has one fill")
        (rows, columns), old = self.sides(), self.margins
        uncovers = min(old) < 0 and any(a > 0 > b for a, b in zip(added, old, strict=True))
        plan = trimmed(self) if uncovers else self.copy()
        plan.canvas = top + rows + bottom, left + columns + right
        plan.shape = self.shape[:-2] + plan.canvas
        plan.offset = plan.offset[0] + top, plan.offset[1] + left
        plan.fill, plan.is_framed = stored, True
        plan.layout, plan.copies = layouts.PADDED.get(self.layout), self.copies + 1
        return plan

    def resize(self, size: Sequence[int], method: Method, change: layouts.Change) -> "Plan":
        height, width = sides = _integers(size)
        if sides == self.sides():
            return self
        self.refuse_if_augmented()
        if not self.table.is_identity:
            rounds = self.table.dtype.is_floating_point and not MODES[method.interpolation].picks
            raise NotFusable(FLOATS if rounds else "it resizes converted values")
        if self.method is not None or self.flip:  # mirrored weights can round another way
            raise NotFusable("a pass resizes once, before it flips")
        if height < 1 or width < 1:
            raise NotFusable("the result is empty")
        plan = self.copy()
        if self.canvas != self.size or self.offset != (0, 0):
            plan.box, plan.offset = _as_box(self), (0, 0)
        plan.size = plan.canvas = height, width
        plan.shape, plan.method = self.shape[:-2] + sides, method
        plan.layout, plan.copies = None if 1 in sides else change.get(self.layout), self.copies + 1
        return plan

    def ready_for(self, size: Sequence[int]) -> "Plan":
        """If resizing to `size` would be its second resize, another pass that reads its bytes."""
        if self.method is None or _integers(size) == self.sides():
            return self
        if not self.table.is_identity or self.source.leading:
            return self
        source = Source(self)
        source.gpu = self.source.gpu
        return Plan(
            source, self.kind, self.layout, self.copies, self.shape, source.whole, self.canvas,
            None, False, self.canvas, (0, 0), None, (), self.table,
        )  # fmt: skip

    def augment(self, operation: Operation, channels: int | None = None) -> "Plan":
        """The result has as many `channels`, by default those that it had."""
        if self.erasures or (self.fill is None and self.is_padded):
            raise NotFusable("it follows erasing, or padding of converted values")
        if max(self.canvas) > MOST_SIDE:
            raise NotFusable(f"a side is longer than {MOST_SIDE}")
        plan = self.copied(self.kind, layouts.COPIED.get(self.layout))
        plan.operations += (operation,)
        if channels is not None:
            plan.shape, plan.table = (channels, *self.canvas), identity(channels)
        return plan

    def erase(self, erasure: Erasure) -> "Plan":
        """In place."""
        if not self.copies:
            raise NotFusable("it writes into its input")
        if self.fill is None and self.is_padded:
            raise NotFusable("it follows padding of converted values")
        if self.table.channels not in (1, 3) or max(self.canvas) > MOST_SIDE:
            raise NotFusable(f"it has neither 1 nor 3 channels, or a side over {MOST_SIDE}")
        added = (erasure,) if min(erasure.box[2:]) > 0 else ()
        return self.but(erasures=self.erasures + added, copies=self.copies + 1)

    def convert(self, key: Hashable, function: Callable[[Tensor], Tensor]) -> "Plan":
        """Applies a `function` of single values. Equal keys must mean equal functions."""
        self.sides()
        if self.erasures:
            raise NotFusable("it converts what was erased")
        if self.fill is None and self.is_padded:
            raise NotFusable("it converts padding that followed a conversion")
        table = self.table.then(key, function)
        if table is self.table:
            return self.but(layout=layouts.MAYBE_COPIED.get(self.layout))
        plan = self.copy()
        plan.table, plan.by_torch = table, self.kind is not np.ndarray
        plan.layout, plan.copies = layouts.COPIED.get(self.layout), self.copies + 1
        return plan

    def cut(self, patches: Patches) -> "Plan":
        patch, merge, frames, _ = patches
        height, width = self.sides()
        self.refuse_if_augmented()
        if min(_integers((patch, merge, frames))) < 1:
            raise NotFusable("the patches are empty")
        if height % (patch * merge) or width % (patch * merge) or len(self.source.leading) > 1:
            raise NotFusable("the patches do not fit the image")
        if (
            self.canvas != self.size
            or self.box != self.source.whole
            or self.flip
            or any(self.offset)
        ):
            raise NotFusable("only whole images are cut into patches")
        plan, times = self.copy(), -(-prod(self.source.leading) // frames)
        plan.patches, plan.grid = patches, (times, height // patch, width // patch)
        plan.shape, plan.layout = (prod(plan.grid), self.table.channels * frames * patch**2), None
        return plan

    def add_rows(self, count: int) -> "Plan":
        """Of zeros, after the patches."""
        plan, (rows, length) = self.copy(), self.shape
        plan.shape, plan.spare_rows = (rows + count, length), self.spare_rows + count
        return plan

    def refuse_if_augmented(self) -> None:
        if self.operations or self.erasures:
            raise NotFusable("a pass has its geometry before its augmentations")

    def sides(self) -> Sides:
        if len(self.shape) < 3:
            raise NotFusable("its input is patches or a mask")
        return self.canvas


def _integers(values: Sequence[Any]) -> tuple[int, ...]:
    for value in values:
        if type(value) is not int:
            if bool in map(type, values):
                raise NotFusable("torch may refuse True and False as sizes")
            return tuple(map(index, values))
    return tuple(values)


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
        _, _, rows, columns = plan.source.whole
        unread = left, columns - width - left, top, rows - height - top
        covers = any(min(pair) > 0 for pair in zip(plan.margins, unread, strict=True))
        if covers or any(plan.fill or ()):
            raise NotFusable("it resizes padding")
    return plan.box[0] - plan.offset[0], plan.box[1] - plan.offset[1], *plan.canvas

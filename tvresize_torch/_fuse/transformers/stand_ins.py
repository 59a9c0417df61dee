"""What stand-ins for tensors and for arrays have in common."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from ..plan import Patches, Plan
from ..unfit import Unfit

ONE, STACKED, CONCATENATED = "one", "stacked", "concatenated"


class StandIn:
    """One plan's result, or those of several, joined along the first dimension."""

    plans: Sequence[Plan]
    joined: str
    place: torch.device  # the device that it claims to be on

    @classmethod
    def of(cls, plans: Sequence[Plan], joined: str, place: torch.device) -> Any:
        stand_in = cls()
        stand_in.plans, stand_in.joined, stand_in.place = plans, joined, place
        return stand_in

    def each(self, step: Callable[..., Plan], *arguments: Any) -> Any:
        """With `step(plan, *arguments)` for each plan."""
        plans, joined = self.plans, self.joined
        if joined is CONCATENATED:
            raise Unfit("a step follows the patches")
        if len(plans) == 1:  # the usual case, and worth sparing a comprehension
            return self.of([step(plans[0], *arguments)], joined, self.place)
        return self.of([step(plan, *arguments) for plan in plans], joined, self.place)

    def extent(self) -> tuple[int, ...]:
        first = self.plans[0].shape
        if self.joined is ONE:
            return first
        if self.joined is STACKED:
            return len(self.plans), *first
        return sum(plan.shape[0] for plan in self.plans), first[1]

    @property
    def ndim(self) -> int:
        return len(self.extent())

    def __len__(self) -> int:
        return len(self.plans) if self.joined is STACKED else self.extent()[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        if type(key) is int and self.joined is STACKED:
            return self.of([self.plans[key]], ONE, self.place)
        if key is None:
            return self.unsqueeze(0)
        is_crop = type(key) is tuple and len(key) in (3, 4) and key[0] is Ellipsis
        if not (is_crop and all(type(cut) is slice and cut.step is None for cut in key[1:])):
            raise Unfit("it indexes the pixels")
        channels = range(self.plans[0].channels)
        if len(key) == 4 and channels[key[1]] != channels:
            raise Unfit("it drops channels")
        height, width = self.plans[0].sides()
        rows, columns = range(height)[key[-2]], range(width)[key[-1]]
        return self.each(Plan.crop, rows.start, columns.start, len(rows), len(columns))

    def unsqueeze(self, dim: int) -> Any:
        if dim != 0 or self.joined is not ONE:
            raise Unfit("it adds a dimension to the pixels")
        return self.of(self.plans, STACKED, self.place)

    def reshape(self, *shape: Any) -> "Tiles":
        return Tiles(self, shape[0] if len(shape) == 1 else shape)

    def padded(self, margins: Sequence[int], fill: Any, mode: str) -> Any:
        """`margins` are those of the last two dimensions, as `Plan.pad` takes them."""
        if self.plans[0].patches is None:
            return self.each(Plan.pad, margins, fill, mode)
        if any(margins[:3]) or margins[3] < 0 or fill or mode != "constant":
            raise Unfit("only rows of zeros can follow the patches")
        return self.each(Plan.add_rows, margins[3])


class Tiles:
    """An image part of the way through SigLIP 2's cut: reshape, put channels last, flatten."""

    def __init__(self, image: StandIn, shape: Sequence[int]) -> None:
        *leading, channels, height, width = image.extent()
        self.image, self.patch, self.ordered = image, shape[-1], False
        expected = channels, height / self.patch, self.patch, width / self.patch, self.patch
        if leading or tuple(shape) != expected:
            raise Unfit("it reshapes the pixels")

    def permute(self, *order: int) -> "Tiles":
        if order != (1, 3, 2, 4, 0) or self.ordered:
            raise Unfit("it reshapes the pixels")
        self.ordered = True
        return self

    transpose = permute

    def reshape(self, *shape: int) -> Any:
        patches = self.image.each(Plan.cut, Patches(self.patch, order="HWC"))
        if not self.ordered or shape != (len(patches), -1):
            raise Unfit("it reshapes the pixels")
        return patches


def stack(items: Sequence[Any], dim: int = 0) -> Any:
    if not can_stack(items) or dim != 0:
        raise Unfit("it stacks batches, or images that are not alike")
    return items[0].of([item.plans[0] for item in items], STACKED, items[0].place)


def can_stack(items: Sequence[Any]) -> bool:
    return _are_alike(items, ONE, lambda plan: plan.shape)


def concatenate(items: Sequence[Any], dim: int = 0) -> Any:
    if dim == 0 and _are_alike(items, STACKED, lambda plan: plan.shape):
        joined = STACKED
    elif dim == 0 and _are_alike(items, ONE, lambda plan: plan.patches and plan.shape[1]):
        joined = CONCATENATED
    else:
        raise Unfit("it joins images")
    return items[0].of([plan for item in items for plan in item.plans], joined, items[0].place)


def _are_alike(items: Sequence[Any], joined: str, measure: Callable[[Plan], Any]) -> bool:
    if not all(isinstance(item, StandIn) and item.joined is joined for item in items):
        return False
    firsts = [item.plans[0] for item in items]
    traits = {(measure(plan), plan.table.values.dtype) for plan in firsts}
    return len(traits) == 1 and traits.pop()[0] is not None

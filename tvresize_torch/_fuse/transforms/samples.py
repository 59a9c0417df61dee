"""Samples with targets, such as `(image, {"boxes": ..., "masks": ...})`.

A v2 transform's own `forward` runs on the sample, so it draws its numbers and moves the boxes. In
the place of each deferred image or mask it finds a blank of the same type and shape, and we take
over where it would transform one.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor
from torchvision import tv_tensors
from torchvision.tv_tensors import Mask

from ... import _internals
from ..._calls import Calls
from ..borrowing import twin_of
from ..deferred import Deferred, Step, real

# Takes a step and an image, and gives the image after it. Both images may be deferred or real.
Apply = Callable[[Step, Any], Any]
# Does what `transform.transform(image, drawn)` does: (transform, deferred image, drawn, apply).
OnLeaf = Callable[[Any, Deferred, Any, Apply], Any]

_WITH_PIXELS = Image.Image, tv_tensors.Image, tv_tensors.Video, Mask


class _Owed(NamedTuple):
    blank: Any  # kept, so that its id stays its own
    image: Deferred
    is_flat: bool  # a `[H, W]` mask, which is deferred as `[1, H, W]`


class Leaves:
    """The deferred parts of a sample, during one call of a pipeline."""

    def __init__(self, start: Callable[[Any], Deferred | str], apply: Apply, calls: Calls) -> None:
        """`start` defers a real image, or says why not."""
        self.start, self.apply, self.calls = start, apply, calls
        self.owed: dict[int, _Owed] = {}
        self.flat: list[tuple[Tensor, Mask]] = []  # each `[H, W]` mask after its `[1, H, W]` view

    def blank_for(self, image: Any, is_flat: bool = False) -> Any:
        """A real image stands for itself."""
        if type(image) is not Deferred:
            return self.flattened(image) if is_flat else image
        plan = image.plans[0]
        blank: Any
        if plan.kind is Image.Image:
            mode = "RGB" if plan.shape[0] == 3 else "L"
            blank = _internals.image_without_pixels(mode, plan.canvas[::-1], Image.Image())
        else:
            blank = torch.empty(image.shape[is_flat:], dtype=plan.table.dtype, device="meta")
            blank = blank.as_subclass(plan.kind)
        self.owed[id(blank)] = _Owed(blank, image, is_flat)
        return blank

    def flattened(self, mask: Tensor) -> Tensor:
        """One that no step has changed is the caller's object again."""
        for view, original in self.flat:
            if view is mask:
                return original
        return mask.as_subclass(Tensor)[0].as_subclass(type(mask))

    def finished(self, leaf: Any, finish: Callable[[Deferred], Any] = real) -> Any:
        """`finish` of its deferred image, if it is a blank."""
        owed = self.owed.get(id(leaf))
        return leaf if owed is None else self.blank_for(finish(owed.image), owed.is_flat)

    def resolved(self, sample: Any, finish: Callable[[Deferred], Any] = real) -> Any:
        finished = partial(self.finished, finish=finish)
        return _internals.tree_map(finished, sample) if self.owed else sample

    def owed_for(self, t: Any, leaf: Any) -> _Owed | None:
        """That of a blank, or a new one if `t` is about to transform a real image or mask."""
        has_pixels = type(leaf) is Tensor or issubclass(type(leaf), _WITH_PIXELS)
        if id(leaf) in self.owed or not has_pixels:
            return self.owed.get(id(leaf))
        is_flat = type(leaf) is Mask and leaf.ndim == 2
        if is_flat:
            self.flat.append((leaf.as_subclass(Tensor)[None].as_subclass(Mask), leaf))
        image = self.start(self.flat[-1][0] if is_flat else leaf)
        if isinstance(image, str):
            self.calls.passed[type(t).__name__, image] += 1
            return None
        if is_flat and leaf.is_contiguous() and 1 not in leaf.shape:
            image.plans[0].layout = "planar"  # nobody sees the stride of the added dimension
        return _Owed(leaf, image, is_flat)


# Does what calling a transform on a sample does: (transform, its arguments, leaves) -> sample.
OnSample = Callable[[Any, tuple[Any, ...], Leaves], Any]


def forward_with(t: Any, arguments: tuple[Any, ...], transform: Callable[[Any, Any], Any]) -> Any:
    """`t(*arguments)`, with another `transform` method."""
    return twin_of(t, transform=transform).forward(*arguments)


def by_leaf(on_leaf: OnLeaf, is_for_images: bool = False) -> OnSample:
    """One that `is_for_images` is expected to leave masks alone, unless it has dtypes by type."""

    def on_sample(t: Any, arguments: tuple[Any, ...], leaves: Leaves) -> Any:
        spares_masks = is_for_images and not isinstance(vars(t).get("dtype"), dict)

        def transform(leaf: Any, drawn: Any) -> Any:
            if spares_masks and type(leaf) is Mask and t.transform(leaf, drawn) is leaf:
                return leaf
            owed = leaves.owed_for(t, leaf)
            # A flat mask that has become a plain tensor is no image of one channel.
            if owed is None or (owed.is_flat and owed.image.plans[0].kind is not Mask):
                return t.transform(leaves.finished(leaf), drawn)
            result = on_leaf(t, owed.image, drawn, leaves.apply)
            return leaf if result is owed.image else leaves.blank_for(result, owed.is_flat)

        return forward_with(t, arguments, transform)

    return on_sample


def on_real_leaves(t: Any, arguments: tuple[Any, ...], leaves: Leaves) -> Any:
    """For a transform that we expect to leave the pixels alone."""
    return forward_with(t, arguments, lambda leaf, drawn: t.transform(leaves.finished(leaf), drawn))

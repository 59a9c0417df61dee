"""A batch that a processor starts as zeros and fills in image by image, to pad it."""

import math
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor

from ..._calls import Calls
from ..deferred import Deferred
from ..plan import Plan
from . import masks, moves


class Mosaic(Deferred):
    """Unlike any other deferred image it changes, as long as none has been derived from it."""

    __slots__ = ("keys", "places")
    parents: list[Deferred]
    plans: list[Plan]

    def __init__(
        self, blank: Plan, outer: tuple[int, ...], make: Callable[[], Tensor], calls: Calls
    ) -> None:
        """`make` gives the real zeros."""
        keys: list[Any] = []

        def replay(*images: Tensor) -> Tensor:
            batch = make()
            for key, image in zip(keys, images, strict=True):
                batch[key] = image
            return batch

        super().__init__([blank] * math.prod(outer), outer, replay, calls)
        self.keys, self.places = keys, np.arange(len(self.plans)).reshape(outer)
        self.is_new, self.obstacle, self.parents = True, None, []

    def assign(self, key: Any, image: Deferred) -> bool:
        """Records `self[key] = image` if it can, which it says."""
        parts = key if type(key) is tuple else (key,)
        if self.value is not None or self.children or not moves.is_stack(image):
            return False
        for part in parts:
            if type(part) is not int and (type(part) is not slice or part.step is not None):
                return False
        try:
            places = self.places[(*parts, ...)]
        except (IndexError, TypeError, ValueError):  # torch will say what is wrong
            return False
        plans, first, blank = image.plans, image.plans[0], self.plans[0]
        if image.outer != places.shape or first.shape != blank.shape:
            return False
        if first.table.dtype != blank.table.dtype:
            if not masks.casts(first, blank.table.dtype):
                return False
            plans = [*map(masks.as_float32, plans)]
        for place, plan in zip(places.flat, plans, strict=True):
            is_bare = plan.kind is Tensor and plan.layout is None
            self.plans[place] = plan if is_bare else plan.but(kind=Tensor, layout=None)
        self.keys.append(key)
        image.children.append(weakref.ref(self))
        self.parents.append(image)
        return True

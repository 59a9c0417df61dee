"""How a transform is described to `walk.py`."""

from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple

import torch

from ..deferred import Deferred, Step
from ..plan import Plan

# Takes a step and an image, and gives the image after it. Both images may be deferred or real.
Apply = Callable[[Step, Any], Any]


class Rule(NamedTuple):
    # Does what calling the transform does: (transform, deferred image, apply) -> image.
    call: Callable[[Any, Deferred, Apply], Any]
    # From a transform, some of its class for small images, on which to compare the two.
    examples: Callable[[Any], Iterable[Any]] = lambda t: [t]
    effect: Literal["moves", "converts", "normalises", "resizes", "augments", "several"] = "moves"
    # From a transform and its input's plan, the reason why it has to run as it is, if any.
    objection: Callable[[Any, Plan], str | None] | None = None


def like(**examples: Any) -> Callable[[Any], list[Any]]:
    """A rule's `examples`. Each keyword lists the values of one argument of the constructor."""
    rows = list(zip(*examples.values(), strict=True))
    return lambda t: [type(t)(**dict(zip(examples, row, strict=True))) for row in rows]


def recorded_by(record: Callable[[Any, Plan], Plan]) -> Callable[[Any, Deferred, Apply], Any]:
    """A rule's `call`, for a transform that draws nothing. `record` takes it and a plan."""
    return lambda t, image, apply: apply(Step(type(t).__name__, partial(record, t), t), image)


def given(function: Callable[..., Any], *arguments: Any) -> Callable[[Any], Any]:
    """`function` of an image alone, which these `arguments` follow."""
    return lambda image: function(image, *arguments)


def blank(image: Any) -> Any:
    """A real image of the same size, for a function that looks at nothing else."""
    if type(image) is not Deferred:
        return image
    plan = image.plans[0]
    if plan.canvas == plan.source.whole[2:]:
        return plan.source.pixels
    return _hollow(plan.shape)


@lru_cache(maxsize=256)
def _hollow(shape: tuple[int, ...]) -> torch.Tensor:
    return torch.empty(shape, dtype=torch.uint8, device="meta")

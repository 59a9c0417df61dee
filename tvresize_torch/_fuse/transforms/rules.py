"""How a transform is described to `walk.py`."""

from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, MethodType
from typing import Any, Literal, NamedTuple

import torch
from torchvision.transforms import InterpolationMode

from ..deferred import Deferred, Step
from ..plan import Plan
from .samples import Apply, OnSample, by_leaf

Call = Callable[[Any, Deferred, Apply], Any]
Effect = Literal["moves", "converts", "normalises", "resizes", "augments", "several"]


_FUNCTIONS = frozenset([BuiltinFunctionType, FunctionType, MethodDescriptorType, MethodType])


def name_of(transform: Any) -> str:
    kind = type(transform)
    return transform.__name__ if kind in _FUNCTIONS else kind.__name__


class Rule(NamedTuple):
    # Does what calling the transform does: (transform, deferred image, apply) -> image. None if it
    # is only for samples.
    call: Call | None
    # From a transform, some of its class for small images, on which to compare the two.
    examples: Callable[[Any], Iterable[Any]] = lambda t: [t]
    effect: Effect = "moves"
    # From a transform and its input's plan, the reason why it has to run as it is, if any.
    objection: Callable[[Any, Plan], str | None] | None = None
    on_sample: OnSample | None = None


def in_samples_too(rule: Rule) -> Rule:
    """For a v2 transform that draws nothing, and so treats each leaf as it would alone."""
    call: Any = rule.call
    is_for_images = rule.effect in ("converts", "normalises")
    on_sample = by_leaf(lambda t, image, _, apply: call(t, image, apply), is_for_images)
    return rule._replace(on_sample=on_sample)


def drawing(
    record: Callable[[Any, Plan, Any], Plan],
    examples: Callable[[Any], Iterable[Any]],
    effect: Effect = "moves",
    is_by_chance: bool = False,
) -> Rule:
    """For a v2 transform. `record` takes it, a plan, and what its `make_params` gave."""

    def on_leaf(t: Any, image: Deferred, drawn: Any, apply: Apply) -> Any:
        return apply(Step(type(t).__name__, partial(record, t), t.transform, (drawn,)), image)

    def call(t: Any, image: Deferred, apply: Apply) -> Any:
        if is_by_chance and draw_for(t.p) >= t.p:
            return skipped(t, image)
        return on_leaf(t, image, t.make_params([blank(image)]), apply)

    return Rule(call, examples, effect, on_sample=by_leaf(on_leaf))


def draw_for(p: Any) -> Any:
    """`torch.rand(1)`. A float compares far sooner, and alike unless `p` might round onto it."""
    number = torch.rand(1)
    value = number.item()
    return value if type(p) is float and abs(value - p) > 0.01 else number


def skipped(t: Any, image: Deferred) -> Deferred:
    image.calls.taken[type(t).__name__] += 1
    return image


def like(**examples: Any) -> Callable[[Any], list[Any]]:
    """A rule's `examples`. Each keyword lists the values of one argument of the constructor."""
    rows = list(zip(*examples.values(), strict=True))
    return lambda t: [type(t)(**dict(zip(examples, row, strict=True))) for row in rows]


def drawing_always(*parameters: int) -> Callable[[Any], list[Any]]:
    """Examples of a resize that always draw `parameters`, and so leave Python's generator alone."""

    def examples(t: Any) -> list[Any]:
        example = type(t)((9, 7))
        example.interpolation, example.get_params = InterpolationMode.BICUBIC, lambda *_: parameters
        return [example]

    return examples


def recorded_by(record: Callable[[Any, Plan], Plan]) -> Call:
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

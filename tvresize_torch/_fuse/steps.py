"""How an adapter presents a transform to `walk.py`."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from torchvision import tv_tensors

from .plan import Plan
from .unfit import Unfit


class Move(NamedTuple):
    """One call of a transform, with its random numbers already drawn, in two forms."""

    record: Callable[[Plan], Plan]  # it may raise, and may be called twice
    run: Callable[[Any], Any]  # by the library, on a real image


class Step(NamedTuple):
    name: str
    run: Callable[[Any], Any]
    # Draws for an image of the plan's size. If it raises, it must not have drawn anything yet.
    choose: Callable[[Plan], Move] | None = None


def fixed(name: str, run: Callable[[Any], Any], record: Callable[[Plan], Plan]) -> Step:
    """A step that draws nothing."""
    move = Move(record, run)
    return Step(name, run, lambda _: move)


def without_tv_tensors(step: Step) -> Step:
    """For code that predates them. Whether one stays a tv_tensor there depends on each operator."""
    if (choose := step.choose) is None:
        return step

    def choose_if_plain(plan: Plan) -> Move:
        if plan.kind is tv_tensors.Image:
            raise Unfit("v1 gets a tv_tensor")
        return choose(plan)

    return step._replace(choose=choose_if_plain)


# From a transform, its steps.
Adapter = Callable[[Any], list[Step]]


def recorded_by(record: Callable[[Any, Plan], Plan]) -> Adapter:
    """For a transform that draws nothing. `record` takes it and a plan."""
    return lambda t: [fixed(type(t).__name__, t, partial(record, t))]


def chosen_by(choose: Callable[[Any, Plan], Move]) -> Adapter:
    """For a random transform. `choose` takes it and a plan."""
    return lambda t: [Step(type(t).__name__, t, partial(choose, t))]

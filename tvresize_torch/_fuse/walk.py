"""A sample's way through the steps, as a plan for as long as one pass will do."""

from collections.abc import Callable, Sequence
from typing import Any

from .plan import Plan
from .samples import begin, finish
from .steps import Move, Step


def through(steps: Sequence[Step], sample: Any) -> Any:
    """The result, or a plan for it. Whatever goes wrong in a translation, the library's own code
    then gets the step: it either knows better, or raises the error that the caller expects."""
    for _, run, choose in steps:
        plan = begin(sample) if choose else None
        move = attempt(choose, plan)
        sample = run(finish(sample)) if move is None else _apply(move, sample, plan)
    return sample


def _apply(move: Move, sample: Any, plan: Plan | None) -> Any:
    if (longer := attempt(move.record, plan)) is not None:
        return sample if longer is plan else longer
    image = finish(sample)
    fresh = None if image is sample else attempt(move.record, begin(image))
    return move.run(image) if fresh is None else fresh


def attempt(translate: Callable[[Plan], Any] | None, plan: Plan | None) -> Any:
    if translate is None or plan is None:
        return None
    try:
        return translate(plan)
    except Exception:
        return None

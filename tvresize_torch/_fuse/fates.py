"""What becomes of each step of a pipeline, in words."""

from collections.abc import Iterator, Sequence

import torch
from PIL import Image

from . import check, methods
from .plan import Plan
from .steps import Step
from .unfit import Unfit
from .walk import attempt


def fates(steps: Sequence[Step]) -> list[str]:
    with check.unnoticed():
        both = zip(_fates(steps, Image.Image), _fates(steps, torch.Tensor), strict=True)
        return [a if a == b else f"for PIL images {a}; for tensors {b}" for a, b in both]


def _fates(steps: Sequence[Step], kind: type) -> Iterator[str]:
    """For a large RGB image, if the steps that are not fused keep its form."""
    blank = torch.empty(3, 3000, 4000, dtype=torch.uint8, device="meta")
    plan, is_open = Plan.of(blank).but(kind=kind), False
    for step in steps:
        try:
            plan, fate = _extended(plan, step, is_open)
            is_open = True
        except Exception as reason:
            fate, is_open = f"not fused ({reason})", False
        yield fate


def _extended(plan: Plan, step: Step, is_open: bool) -> tuple[Plan, str]:
    if step.choose is None:
        raise Unfit("not a crop, resize, flip, pad or conversion that we know")
    record = step.choose(plan).record
    if is_open and (longer := attempt(record, plan)):
        return longer, "fused"
    if not plan.table.is_identity:
        raise Unfit("its input is no longer bytes")
    fresh = Plan.of(methods.blank(plan)).but(kind=plan.kind)
    return record(fresh), "fused, in a new pass" if is_open else "fused"

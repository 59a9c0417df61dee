"""The `match` that reproduces each library's resize, where one does."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor
from torchvision.transforms import InterpolationMode

from .. import _originals
from .._arguments.modes import MODES, Interpolation, mode_name
from .._enable.agreement import might_differ
from .._functions.pillow import rule_for_mode
from . import check, layouts
from .calls import NotFusable
from .deferred import Step
from .plan import Method, Plan


def as_pillow(plan: Plan, size: Sequence[int], interpolation: Interpolation) -> Plan:
    mode = mode_name(interpolation)
    if plan.table.channels not in (1, 3):
        raise NotFusable("Pillow premultiplies alpha")
    if (rule := rule_for_mode(mode)) is None:
        raise NotFusable(f"no match gives this Pillow's {mode}")
    return plan.resize(size, Method(mode, not MODES[mode].picks, rule), {})


def as_torchvision(
    plan: Plan, size: Sequence[int], interpolation: Interpolation, antialias: bool | None
) -> Plan:
    """As v2 does, for a uint8 tensor on the CPU."""
    mode = mode_name(interpolation)
    found = _reproducing(mode, bool(antialias))
    if found is None:
        raise NotFusable(f"no match gives this torchvision's {mode} on this CPU")
    resized = plan.resize(size, *found)
    if resized is not plan and _might_differ(plan.shape, resized.size, mode):
        raise NotFusable("torch departs from its own rule at these sizes")
    return resized


@functools.lru_cache(maxsize=4096)
def _might_differ(shape: tuple[int, ...], size: tuple[int, int], mode: str) -> bool:
    return might_differ(torch.empty(shape, dtype=torch.uint8, device="meta"), size, mode, ())


@functools.cache
def _reproducing(mode: str, antialias: bool) -> tuple[Method, layouts.Change] | None:
    """With the layouts that this torch gives its results."""
    if not MODES[mode].in_torchvision:
        return None
    method, size = Method(mode, antialias and not MODES[mode].picks, "torchvision"), [7, 23]
    change: layouts.Change = {}

    def theirs(image: Tensor) -> Tensor:
        resized = _originals.resize(image, size, InterpolationMode(mode), None, antialias)
        change[layouts.of(image)] = layouts.of(resized)
        return resized

    step = Step("resize", lambda plan: plan.resize(size, method, {}), theirs)
    agrees = check.agree(lambda image: image.then(step), theirs, check.tensors())
    return (method, change) if agrees else None

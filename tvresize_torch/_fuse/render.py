"""Carries out plans, in as few calls of `preprocess` or `patchify` as they allow."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._functions.patchify import patchify
from .._functions.preprocess import preprocess
from .plan import Method, Plan

_COPY = Method("nearest", True, None)


def stack(plans: Sequence[Plan], device: torch.device | None, interleaved: bool = False) -> Tensor:
    """As `torch.stack` of the results, which have one shape. Without a `device`, they are computed
    where their sources are."""

    def run(group: Sequence[Plan]) -> Tensor:
        if group[0].patches is None:
            return _images(group, device, interleaved)
        return _patches(group, device, pad_to=group[0].shape[0])

    return _in_groups(plans, run) if len(plans) > 1 else run(plans)


def concatenate(plans: Sequence[Plan], device: torch.device | None) -> Tensor:
    """As `torch.cat` of the results, which are patches."""
    if len(_groups(plans)) == 1 and not any(plan.spare_rows for plan in plans):
        return _patches(plans, device, pad_to=None)
    return torch.cat([stack([plan], device)[0] for plan in plans])


def _in_groups(plans: Sequence[Plan], run: Callable[[Sequence[Plan]], Tensor]) -> Tensor:
    groups = _groups(plans)
    if len(groups) == 1:
        return run(plans)
    results: dict[int, Tensor] = {}
    for group in groups:
        results.update(zip(group, run([plans[i] for i in group]), strict=True))
    return torch.stack([results[i] for i in range(len(plans))])


def _groups(plans: Sequence[Plan]) -> list[list[int]]:
    """The indices of plans that can share a call. One that does not resize suits any method, and
    one that does not pad any fill."""
    method, fill = _method(plans), _fill(plans)
    groups: dict[Hashable, list[int]] = {}
    for i, plan in enumerate(plans):
        source = plan.source
        holder = source.device if isinstance(source, Tensor) else hasattr(source, "ndim")
        own_fill = plan.fill if plan.fill != fill and plan.is_padded else fill
        key = holder, len(plan.leading), plan.method or method, own_fill, plan.table, plan.patches
        groups.setdefault(key, []).append(i)
    return list(groups.values())


def _method(plans: Sequence[Plan]) -> Method:
    return next((plan.method for plan in plans if plan.method), _COPY)


def _fill(plans: Sequence[Plan]) -> tuple[int, ...] | None:
    return next((plan.fill for plan in plans if plan.is_padded), None)


def _shared(plans: Sequence[Plan], device: torch.device | None) -> dict[str, Any]:
    interpolation, antialias, match = _method(plans)
    return {
        "size": [plan.size for plan in plans] if len(plans) > 1 else plans[0].size,
        "interpolation": interpolation,
        "antialias": antialias,
        "match": match,
        "lookup": plans[0].table.values,
        "device": device,
    }


def _images(plans: Sequence[Plan], device: torch.device | None, interleaved: bool) -> Tensor:
    """It leaves out the keywords that would change nothing, since each takes time to check."""
    first = plans[0]
    sources = [plan.source for plan in plans]
    if len(first.leading) > 1:
        sources = [source.reshape(-1, *source.shape[-3:]) for source in sources]
    keywords = _shared(plans, device)
    if any(plan.canvas != plan.size or any(plan.offset) for plan in plans):
        offsets = [plan.offset for plan in plans]
        keywords |= {"canvas": first.canvas, "offsets": offsets, "fill": _fill(plans)}
    if any(plan.box != plan.whole for plan in plans):
        keywords["boxes"] = [plan.box for plan in plans]
    if any(plan.flip for plan in plans):
        keywords["flip"] = [plan.flip for plan in plans]
    if interleaved and not first.leading:
        keywords["memory_format"] = torch.channels_last
    batch = preprocess(sources, **keywords)
    return batch.view(len(plans), *first.shape) if len(first.leading) > 1 else batch


def _patches(plans: Sequence[Plan], device: torch.device | None, pad_to: int | None) -> Tensor:
    assert plans[0].patches is not None
    patch, merge, frames, order = plans[0].patches
    keywords = _shared(plans, device)
    keywords.update(merge=merge, frames=frames, order=order)
    return patchify([plan.source for plan in plans], patch=patch, pad_to=pad_to, **keywords)[0]

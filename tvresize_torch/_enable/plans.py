"""Decisions about eager calls that are made in Python, and so are worth remembering."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import agreement
from .counts import NOT_OFFERED

# A reason to pass a call on, or our call to make.
Plan = str | Callable[[Tensor], Tensor]

# Deciding costs as much as resizing a small photo, and most programs repeat their sizes.
remembered: dict[tuple[Any, ...], Plan] = {}
MOST_REMEMBERED = 4096


def recall(decide: Callable[..., Plan], image: Tensor, *arguments: Any) -> Plan:
    """`decide(image, *arguments)`. Equal arguments must mean the same: 2.0 cannot stand for 2."""
    if image.layout is not torch.strided:
        return NOT_OFFERED
    key = (
        decide,
        arguments,
        image.shape,
        image.stride(),
        image.dtype,
        image.device,
        image.requires_grad and torch.is_grad_enabled(),
        agreement.settings(image),
    )
    plan = remembered.get(key)
    if plan is None:
        if len(remembered) >= MOST_REMEMBERED:
            remembered.clear()
        plan = remembered[key] = decide(image, *arguments)
    return plan

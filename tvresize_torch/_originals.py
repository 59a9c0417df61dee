"""The functions that ours stand in for, as they were at import.

A program may put ours in their place, and the calls that we hand on must not come back to us.
`enable` leaves each function where it is and reroutes its body, so to be sure of the library's own
answer, call it through `untouched`.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from torch.nn.functional import interpolate
from torchvision.transforms.v2.functional import resize, resized_crop

__all__ = ["hands_off", "interpolate", "resize", "resized_crop", "untouched"]

Result = TypeVar("Result")

hands_off = ContextVar("hands_off", default=False)


def untouched(function: Callable[..., Result], /, *arguments: Any, **named: Any) -> Result:
    """Calls `function`. Until it returns, `enable` neither takes nor counts this thread's calls."""
    token = hands_off.set(True)
    try:
        return function(*arguments, **named)
    finally:
        hands_off.reset(token)

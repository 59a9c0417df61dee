"""Sizes as programs hold them."""

from typing import Any

import numpy as np
from torch import Tensor


def as_int(value: Any) -> int | None:
    """The value of an int, a NumPy integer or an integer tensor of no dimensions."""
    if type(value) is Tensor and value.ndim == 0 and not value.is_meta:
        value = value.item()
    return int(value) if type(value) is int or isinstance(value, np.integer) else None

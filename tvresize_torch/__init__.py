"""Image resize for PyTorch at the speed of memory."""

from . import capi
from ._resize import resize

__all__ = [
    "capi",
    "resize",
]

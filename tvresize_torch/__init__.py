"""Image resize for PyTorch at the speed of memory."""

from . import capi
from ._batch import preprocess, resize_batch
from ._interpolate import interpolate
from ._nearest import resize_nearest
from ._resize import resize

__all__ = [
    "capi",
    "interpolate",
    "preprocess",
    "resize",
    "resize_batch",
    "resize_nearest",
]

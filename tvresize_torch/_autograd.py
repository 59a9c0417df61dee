"""The ops as the public functions call them."""

from . import _ops

resize = _ops.resize
resample = _ops.resample

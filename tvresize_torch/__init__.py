"""Image resize for PyTorch at the speed of memory."""

from . import _autograd, _dtensor, _fakes, capi  # noqa: F401 (the private ones register on import)
from ._batch import preprocess, resize_batch
from ._correlate import correlate
from ._interpolate import interpolate
from ._nearest import resize_nearest
from ._onnx import onnx_translations
from ._resize import resize, resized_crop
from ._transforms import RandomResizedCrop, Resize

__all__ = [
    "RandomResizedCrop",
    "Resize",
    "capi",
    "correlate",
    "interpolate",
    "onnx_translations",
    "preprocess",
    "resize",
    "resize_batch",
    "resize_nearest",
    "resized_crop",
]

# Pickles record these names, and must still open after a private module has moved.
for _name in set(__all__) - {"capi"}:
    globals()[_name].__module__ = __name__

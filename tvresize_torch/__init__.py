"""From image files to a PyTorch model's input on the GPU, with the same bits.

`fuse` speeds up a DataLoader or a model's preprocessing, and `enable` the resizes inside a model.
The examples in these docstrings assume `import torch` and `import tvresize_torch as tvr`.
"""

from . import capi
from ._adapters.onnx import onnx_translations
from ._adapters.transforms import RandomResizedCrop, Resize
from ._enable.switch import disable, enable
from ._functions.correlate import correlate
from ._functions.decode import decode
from ._functions.interpolate import interpolate
from ._functions.letterbox import letterbox
from ._functions.nearest import resize_nearest
from ._functions.patchify import patchify
from ._functions.preprocess import preprocess
from ._functions.resize import resize, resized_crop
from ._functions.resize_batch import resize_batch
from ._fuse.entry import fuse
from ._version import __version__ as __version__

__all__ = [
    "RandomResizedCrop",
    "Resize",
    "capi",
    "correlate",
    "decode",
    "disable",
    "enable",
    "fuse",
    "interpolate",
    "letterbox",
    "onnx_translations",
    "patchify",
    "preprocess",
    "resize",
    "resize_batch",
    "resize_nearest",
    "resized_crop",
]

# Pickles record these names, and must still open after a private module has moved.
for _name in set(__all__) - {"capi"}:
    globals()[_name].__module__ = __name__

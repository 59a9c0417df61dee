"""The way in to ONNX export. It keeps onnxscript out of the package's import."""

from collections.abc import Callable
from typing import Any


def onnx_translations() -> dict[Any, Callable[..., Any]]:
    """The table with which `torch.onnx.export` writes this package's resizes as Resize nodes.

    Pass it as `custom_translation_table`. A mode that ONNX lacks makes the export fail, with a
    message that names it. Calls of `interpolate` on lines and volumes and in "area" need no table
    if torch has their mode and dtype.
    """
    from . import onnx_nodes

    return onnx_nodes.translations()

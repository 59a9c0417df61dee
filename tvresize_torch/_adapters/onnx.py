"""The way in to ONNX export. It keeps onnxscript out of the package's import."""

from collections.abc import Callable
from typing import Any


def onnx_translations() -> dict[Any, Callable[..., Any]]:
    """The table with which `torch.onnx.export` writes this package's resizes as Resize nodes.

    Pass it as `custom_translation_table`. A mode that ONNX lacks makes the export fail, with a
    message that names it. Calls of `interpolate` on lines and volumes and in "area" need no table
    if torch has their mode and dtype.

    Example:
        >>> model, example = tvr.Resize((24, 32)).eval(), (torch.rand(1, 3, 48, 64),)
        >>> table = tvr.onnx_translations()
        >>> program = torch.onnx.export(
        ...     model, example, custom_translation_table=table, verbose=False
        ... )
        >>> "Resize" in [node.op_type for node in program.model.graph]
        True
    """
    from . import onnx_nodes

    return onnx_nodes.translations()

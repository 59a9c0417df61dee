"""The C API from Python: raw pointers, workspace queries and stream handles.

`tvresize.h` states the rules. A failed call raises `ValueError` (invalid argument), `MemoryError`
or `RuntimeError` with the library's message.
"""

from ._C import (
    Dtype,
    Interpolation,
    Layout,
    Resizer,
    Tensor,
    Workspace,
    WorkspaceRequirements,
    cuda_architectures,
)

__all__ = [
    "Dtype",
    "Interpolation",
    "Layout",
    "Resizer",
    "Tensor",
    "Workspace",
    "WorkspaceRequirements",
    "cuda_architectures",
]

"""`out=` a view that torch negates or conjugates as it reads.

torch resolves such views for any op, but fails if the op writes to one and returns nothing.
"""

from typing import Any

import torch
from torch import Tensor

from . import library


def _resize_into_negated(input: Tensor, out: Tensor, *mode: Any) -> None:
    if not out.is_neg():
        library.resize_into(input.resolve_neg(), out, *mode)
        return
    stored = torch.empty(0, dtype=out.dtype, device=out.device)
    stored.set_(out.untyped_storage(), out.storage_offset(), out.shape, out.stride())
    library.resize_into(input.resolve_neg(), stored, *mode)
    stored.neg_()


library.registry.impl(library.resize_into, _resize_into_negated, "Negative")
# Only complex tensors are conjugated, and the kernel refuses those.
library.registry.impl(library.resize_into, torch.library.fallthrough_kernel, "Conjugate")

"""`out=` a view that torch negates or conjugates as it reads.

torch resolves such views for any op, but fails if the op writes to one and returns nothing.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import library
from .preprocessing import Preprocessing


def _write(out: Tensor, op: Callable[[Tensor], None]) -> None:
    if not out.is_neg():
        op(out)
        return
    stored = torch.empty(0, dtype=out.dtype, device=out.device)
    stored.set_(out.untyped_storage(), out.storage_offset(), out.shape, out.stride())
    op(stored)
    stored.neg_()


def _resize_into(input: Tensor, out: Tensor, *mode: Any) -> None:
    _write(out, lambda stored: library.resize_into(input.resolve_neg(), stored, *mode))


def _preprocess_into(out: Tensor, *arguments: Any) -> None:
    call = Preprocessing(*arguments)
    call = call._replace(
        images=[image.resolve_neg() for image in call.images],
        lookup=None if call.lookup is None else call.lookup.resolve_neg(),
    )
    _write(out, lambda stored: library.preprocess_into(stored, *call))


library.registry.impl(library.resize_into, _resize_into, "Negative")
library.registry.impl(library.preprocess_into, _preprocess_into, "Negative")
for _op in (library.resize_into, library.preprocess_into):
    # Only complex tensors are conjugated, and the kernel refuses those.
    library.registry.impl(_op, torch.library.fallthrough_kernel, "Conjugate")

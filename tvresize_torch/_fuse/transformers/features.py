"""What transformers' methods find under the names `BatchFeature` and `torch`, while they are fused.

Both are the real ones but for a few calls, whose results are deferred too.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..borrowing import with_globals
from ..calls import CUSTOMISED
from ..deferred import Deferred
from ..handles import ArrayHandle, TensorHandle, call_on_real, handle_of
from ..moving import masks, moves
from ..moving.mosaic import Mosaic
from ..origins import is_from
from ..sources import CPU
from .session import Session


class Features:
    """`BatchFeature` joins arrays with functions that ask no array first."""

    def __init__(self, _: Session, kind: Any) -> None:
        self.kind = kind

    def __call__(
        self, data: Any = None, tensor_type: Any = None, skip_tensor_conversion: Any = None
    ) -> Any:
        if isinstance(data, Mapping) and tensor_type in ("pt", "np"):
            skipped = skip_tensor_conversion or ()
            data = {
                name: value if name in skipped else self.converted(value, tensor_type)
                for name, value in data.items()
            }
        return self.kind(data, tensor_type, skip_tensor_conversion)

    def converted(self, value: Any, tensor_type: str) -> Any:
        """`value`, or a handle that needs no more converting."""

        def convert(real: Any) -> Any:
            return self.kind({"images": real}, tensor_type)["images"]

        kind, other = (Tensor, ArrayHandle) if tensor_type == "pt" else (np.ndarray, TensorHandle)
        if type(value) is other:  # NumPy has no bfloat16, as `BatchFeature` will say
            old = value.deferred
            if old.value is not None or not old.is_new or value.dtype is torch.bfloat16:
                return old.real()
            image = Deferred(old.plans, old.outer, convert, old)
        elif type(value) in (list, tuple) and {*map(type, value)} <= {ArrayHandle, TensorHandle}:
            if tensor_type == "pt" and not all(type(item) is other for item in value):
                return value  # for `torch.stack`
            if (image := moves.stack([x.deferred for x in value], convert)) is None:  # type: ignore[assignment]
                return value
            image.obstacle = None  # it makes a contiguous array
        else:
            return value
        image.plans = [plan.but(kind=kind) for plan in image.plans]
        return handle_of(image)

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, self.kind)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.kind, name)


class Torch:
    """It defers masks and padded batches, and makes arrays real for functions that read one."""

    def __init__(self, session: Session, module: Any) -> None:
        self.module, self.calls = module, session.calls

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.module, name)
        if name in ("zeros", "ones"):
            value = partial(self.flat, int(name == "ones"), value)
        elif name in ("as_tensor", "asarray", "from_dlpack", "from_numpy", "frombuffer", "tensor"):
            value = partial(call_on_real, name, value)
        setattr(self, name, value)
        return value

    def flat(self, value: int, make: Any, /, *sizes: Any, **named: Any) -> Any:
        replay = partial(make, *sizes, **named)
        is_mask = len(sizes) == 1 and named == {"dtype": torch.int64, "device": CPU}
        image = masks.flat(value, sizes[0], replay, self.calls) if is_mask else None
        if image is None and value == 0:
            image = self.mosaic(sizes[0] if len(sizes) == 1 else sizes, replay, **named)
        return replay() if image is None else handle_of(image)

    def mosaic(self, shape: Any, replay: Any, dtype: Any = None, **named: Any) -> Mosaic | None:
        """A batch of lists of RGB images, or of masks."""
        if not isinstance(shape, (tuple, list)) or named != {"device": CPU}:
            return None
        dtype = dtype or torch.get_default_dtype()
        rank = 2 if dtype == torch.int64 or len(shape) == 4 else 3
        if set(map(type, shape)) != {int} or min(shape) < 1 or len(shape) < rank + 2:
            return None
        if dtype not in (torch.int64, torch.float32) or (rank == 3 and shape[-3] != 3):
            return None
        blank = masks.zeros(tuple(shape[-rank:]), dtype)
        return Mosaic(blank, tuple(shape[:-rank]), replay, self.calls)


def with_our_torch(session: Session, function: Any) -> Any:
    """For a function of a model's module, which no gate reaches."""
    if not is_from(function, ("transformers",)):
        return partial(session.outside, CUSTOMISED, function)
    return with_globals(function, {"torch": Torch(session, torch)})

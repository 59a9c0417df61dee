"""What transformers' methods find under the names `BatchFeature` and `torch`, while they are fused.

Both are the real ones but for a few calls, whose results are deferred too.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import masks, moves
from ..deferred import CPU, Deferred
from ..handles import ArrayHandle, TensorHandle, call_on_real, handle_of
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
        if type(value) is other:
            old = value.deferred
            if old.value is not None or not old.is_new:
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
    """It defers the making of masks, and makes arrays real for the functions that read one."""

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
        mask = masks.flat(value, sizes[0], replay, self.calls) if is_mask else None
        return replay() if mask is None else handle_of(mask)

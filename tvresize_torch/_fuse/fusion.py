"""What every fused object keeps, and `fuse`'s `device`."""

import os
from collections import UserDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from .._calls import Calls
from .fetch import fetching


@dataclass(eq=False)
class Fusion:
    fuse: Callable[..., Any]  # the public function, which is all that a pickle names
    device: torch.device | None
    calls: Calls = field(default_factory=Calls)
    creator: int = field(default_factory=os.getpid)

    @property
    def counts(self) -> Calls:
        """Where a call is counted now: a fused loader has the counts of all that it runs."""
        fetch = fetching.get()
        return self.calls if fetch is None else fetch.calls

    def described(self, original: Any) -> str:
        device = f", device={self.device}" if self.device else ""
        return f"tvresize_torch.fuse({original!r}{device})"

    def reduced(self, original: Any) -> tuple[Any, ...]:
        """For `__reduce__`. Whether the device exists is found out where it is used."""
        return self.fuse, (original, self.device and str(self.device))

    def check_process(self, device: torch.device | None) -> None:
        """A spawned worker unpickles its own object, so only a forked one has another `creator`."""
        if device is not None and device.type == "cuda" and os.getpid() != self.creator:
            raise RuntimeError(
                f"device='{device}' cannot be used in a forked worker. Leave it out there, and "
                "give it to the DataLoader instead: fuse(loader, device)"
            )


def move(result: Any, device: torch.device | None) -> Any:
    """`result` with its tensors on `device`, in new containers: these may be the caller's."""
    if device is None:
        return result
    if isinstance(result, Tensor):
        return result.to(device)
    if isinstance(result, (dict, UserDict)):
        moved = result.copy()
        moved.update({key: move(value, device) for key, value in result.items()})
        return moved
    if isinstance(result, (list, tuple)):
        items = [move(item, device) for item in result]
        return type(result)(*items) if hasattr(result, "_fields") else type(result)(items)
    return result

"""`fuse`'s `device`, and results that have to be moved there."""

import os
from collections import UserDict
from typing import Any

import torch
from torch import Tensor

from .._arguments.devices import Device, parse


def destination(device: Device | None) -> torch.device | None:
    """Whether it exists is found out when it is used, which may be in another process."""
    parsed = None if device is None else parse(device)
    if parsed is not None and parsed.type not in ("cpu", "cuda"):
        raise ValueError(f"device must be the CPU or a CUDA device, got {device!r}")
    return parsed


def check_process(device: torch.device | None, creator: int, remedy: str) -> None:
    """A spawned worker unpickles its own object, so only a forked one has another `creator`."""
    if device is not None and device.type == "cuda" and os.getpid() != creator:
        raise RuntimeError(
            f"device='{device}' cannot be used in a forked worker. Let the workers decode, "
            f"and {remedy} in the main process"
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

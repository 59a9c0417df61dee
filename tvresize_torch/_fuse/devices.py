"""`fuse`'s `device`, and results that have to be moved there."""

import os
from collections import UserDict
from typing import Any

import torch
from torch import Tensor

Device = torch.device | str | int | None


def parse(device: Device) -> torch.device | None:
    if device is None:
        return None
    if not isinstance(device, (torch.device, str, int)):
        raise TypeError(f"device must be a torch.device, its name or None, got {device!r}")
    try:
        parsed = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    except RuntimeError:
        parsed = None
    if parsed is None or parsed.type not in ("cpu", "cuda"):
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

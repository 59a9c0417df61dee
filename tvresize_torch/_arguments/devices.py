"""The `device` argument."""

from typing import Any

import numpy as np
import torch

Device = torch.device | str | int


def parse(device: Any) -> torch.device:
    """An index is that of a CUDA device."""
    device = int(device) if isinstance(device, np.integer) else device
    if not isinstance(device, (torch.device, str, int)):
        raise TypeError(f"device must be a torch.device, a string or an index, got {device!r}")
    try:
        return torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    except RuntimeError as error:
        raise ValueError(f"device {device!r}: {error}") from None


def destination(device: Device | None) -> torch.device | None:
    parsed = None if device is None else parse(device)
    if parsed is not None and parsed.type not in ("cpu", "cuda"):
        raise ValueError(f"device must be the CPU or a CUDA device, got {device!r}")
    return parsed


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _gpu_count() -> int:
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def resolve(device: Any) -> torch.device:
    """With the index that a tensor there would have."""
    target = device if type(device) is torch.device else parse(device)
    if target.type != "cuda":
        return torch.device("cpu") if target.type == "cpu" else target
    if (target.index or 0) >= _gpu_count():
        raise ValueError(f"device is {device!r}, but torch finds no such GPU")
    return torch.device("cuda", torch.cuda.current_device()) if target.index is None else target

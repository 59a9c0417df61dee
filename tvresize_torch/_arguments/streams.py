"""The `stream=` argument."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

Stream = torch.cuda.Stream | int


def resolve(stream: Stream, device: torch.device) -> torch.cuda.Stream:
    if device.type != "cuda":
        raise ValueError(f"stream applies to CUDA tensors, but the input is on {device}")
    if isinstance(stream, int) and not isinstance(stream, bool):
        if stream < 0:
            raise ValueError(f"stream must be a CUDA stream handle, got {stream}")
        if stream == 0:
            return torch.cuda.default_stream(device)
        return torch.cuda.ExternalStream(stream, device)
    if not isinstance(stream, torch.cuda.Stream):
        raise TypeError(f"stream must be a torch.cuda.Stream or a raw handle, got {stream!r}")
    if stream.device != device:
        raise ValueError(f"stream is on {stream.device}, but the input is on {device}")
    return stream


def run_on(stream: Stream | None, tensors: Sequence[Tensor], call: Any, arguments: Any) -> Any:
    """Makes the call on `stream`, and keeps `tensors` from being reused before it has read them.

    It returns a tensor, a list of them or nothing. Those were allocated on `stream`, so torch must
    also be told of the caller's stream, where they are likely to be used next.
    """
    if stream is None:
        return call(*arguments)
    device = tensors[0].device
    target = resolve(stream, device)
    with torch.cuda.stream(target):
        results = call(*arguments)
    for tensor in tensors:
        tensor.record_stream(target)
    for result in [results] if isinstance(results, Tensor) else results or []:
        result.record_stream(torch.cuda.current_stream(device))
    return results

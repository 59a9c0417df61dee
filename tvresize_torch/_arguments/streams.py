"""The `stream=` argument."""

import contextlib
from collections.abc import Iterator, Sequence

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


def follow_current(stream: Stream, device: torch.device) -> None:
    resolve(stream, device).wait_stream(torch.cuda.current_stream(device))


@contextlib.contextmanager
def running_on(stream: Stream, tensors: Sequence[Tensor]) -> Iterator[list[Tensor]]:
    """Runs the block on `stream`, and keeps `tensors` from being reused before it has read them.

    The block adds its results to the yielded list. They were allocated on `stream`, so torch must
    also be told of the caller's stream, where they are likely to be used next.
    """
    device = tensors[0].device
    target = resolve(stream, device)
    results: list[Tensor] = []
    with torch.cuda.stream(target):
        yield results
    for tensor in tensors:
        tensor.record_stream(target)
    for result in results:
        result.record_stream(torch.cuda.current_stream(device))

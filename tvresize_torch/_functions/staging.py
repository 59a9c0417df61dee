"""Pinned buffers that all threads and streams share, on the way to any GPU."""

import contextlib
import threading
from collections.abc import Iterator

import torch
from torch import Tensor

# A buffer is large enough to keep many threads busy, and small enough that its copy starts soon.
BUFFER_BYTES = 8 << 20
MOST_BUFFERS = 16


class Pool:
    def __init__(self) -> None:
        self._unlent = threading.Semaphore(MOST_BUFFERS)
        self._lock = threading.Lock()
        self._made = 0
        self._returned: list[tuple[Tensor, torch.cuda.Event]] = []  # oldest first

    @contextlib.contextmanager
    def lend(self) -> Iterator[Tensor]:
        """A buffer that nothing reads. It is lent again once the current stream gets this far."""
        with self._unlent:
            buffer, read = self._take()
            try:
                read.synchronize()
                read = torch.cuda.Event()  # an event is bound to the first device that records it
                try:
                    yield buffer
                finally:
                    read.record()
            finally:
                with self._lock:
                    self._returned.append((buffer, read))

    def _take(self) -> tuple[Tensor, torch.cuda.Event]:
        with self._lock:
            for i, (_, read) in enumerate(self._returned):
                if read.query():
                    return self._returned.pop(i)
            if self._made == MOST_BUFFERS:
                return self._returned.pop(0)
            buffer = _allocate()
            self._made += 1
            return buffer, torch.cuda.Event()


def _allocate() -> Tensor:
    with torch.inference_mode(False):
        return torch.empty(BUFFER_BYTES, dtype=torch.uint8, device="cpu", pin_memory=True)


pool = Pool()

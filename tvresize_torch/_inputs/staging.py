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
        self.unlent = threading.Semaphore(MOST_BUFFERS)
        self.lock = threading.Lock()
        self.made = 0
        self.returned: list[tuple[Tensor, torch.cuda.Event]] = []  # oldest first

    @contextlib.contextmanager
    def lend(self) -> Iterator[Tensor]:
        """A buffer that nothing reads. It is lent again once the current stream gets this far."""
        with self.unlent:
            buffer, read = self.take()
            try:
                read.synchronize()
                read = torch.cuda.Event()  # an event is bound to the first device that records it
                try:
                    yield buffer
                finally:
                    read.record()
            finally:
                with self.lock:
                    self.returned.append((buffer, read))

    def take(self) -> tuple[Tensor, torch.cuda.Event]:
        with self.lock:
            for i, (_, read) in enumerate(self.returned):
                if read.query():
                    return self.returned.pop(i)
            if self.made == MOST_BUFFERS:
                return self.returned.pop(0)
            buffer = _allocate()
            self.made += 1
            return buffer, torch.cuda.Event()


def _allocate() -> Tensor:
    with torch.inference_mode(False):
        return torch.empty(BUFFER_BYTES, dtype=torch.uint8, device="cpu", pin_memory=True)


pool = Pool()

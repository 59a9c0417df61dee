"""The time during which a fused loader's dataset and collate function run."""

from collections import Counter
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial

import torch

from .._calls import Calls
from .._inputs.decoding import tensors
from .._inputs.pictures import decodes_on


class Fetch:
    def __init__(self, defers: bool) -> None:
        self.defers = defers  # whether files and their plans may be left for the GPU
        self.calls = Calls()  # of all that is fused meanwhile
        self.by_pillow = tensors.calls.passed.copy()

    def drain(self) -> Calls:
        """The counts since the last time, with the files that Pillow had to decode."""
        decoded = tensors.calls.passed - self.by_pillow
        self.by_pillow += decoded
        calls = Calls(Counter(self.calls.taken), self.calls.passed + decoded)
        self.calls.taken.clear()
        self.calls.passed.clear()
        return calls


fetching: ContextVar[Fetch | None] = ContextVar("fetching", default=None)


def defers() -> bool:
    fetch = fetching.get()
    return fetch is not None and fetch.defers


def postpones_for(device: torch.device | None) -> Callable[[], bool]:
    """Whether a call's JPEG files are left for a GPU. It is asked only of a call that has one."""
    return defers if device is None else partial(decodes_on, device)

"""Shows the survey and the tests which passes a fused pipeline makes."""

import contextlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch
from torch import Tensor

from tvresize_torch import _originals
from tvresize_torch._functions import running
from tvresize_torch._fuse import render


@contextlib.contextmanager
def our_results() -> Iterator[list[Tensor]]:
    """Yields a list of the tensors that `fuse` has had computed meanwhile. It leaves out masks, and
    what it computes to compare its rules with the libraries."""
    results: list[Tensor] = []

    def listen(*arguments: Any, **named: Any) -> Tensor:
        result = running.run_valid(*arguments, **named)
        if result.dtype != torch.int64 and not _originals.hands_off.get():
            results.append(result)
        return result

    with mock.patch.object(render, "run_valid", listen):
        yield results

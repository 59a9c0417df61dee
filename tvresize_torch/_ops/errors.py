"""Gives the ops' errors their documented types, which csrc/torch/boxing.cpp puts in the message."""

from collections.abc import Sequence

import torch
from torch import Tensor

# What a kernel's error arrives as, depending on torch.
RAISED = (RuntimeError, ValueError)

_INVALID = "[tvresize: invalid] "
_NO_MEMORY = "[tvresize: memory] "


def raise_if_ours(error: Exception, input: Tensor | Sequence[Tensor] | None) -> None:
    """Raises `error` again, as the type that it names. `input` is the op's first argument."""
    message = str(error)
    if message.startswith(_INVALID):
        raise ValueError(message.removeprefix(_INVALID)) from None
    if message.startswith(_NO_MEMORY):
        first = input[0] if isinstance(input, Sequence) else input
        if first is not None and first.is_cuda:
            torch.cuda.mem_get_info(first.device)  # raises if an earlier fault is the real cause
        raise torch.OutOfMemoryError(message.removeprefix(_NO_MEMORY)) from None

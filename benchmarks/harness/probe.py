"""Which of our kernels run, through csrc/core/probe.h."""

import contextlib
from collections.abc import Iterator

from tvresize_torch import _C

from .trial import Call


@contextlib.contextmanager
def watching(rule: str = "") -> Iterator[None]:
    """`rule` is a name to force, or "-" and a name to ban. With "" the planners choose."""
    _C.probe_begin(rule)
    try:
        yield
    finally:
        _C.probe_begin(None)


def kernels_of(call: Call, rule: str = "") -> list[str]:
    with watching(rule):
        call()
        return _C.probe_ran().split()

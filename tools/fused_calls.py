"""Shows the survey and the tests which calls a fused pipeline makes."""

import contextlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

from torch import Tensor

from tvresize_torch._fuse import render


@contextlib.contextmanager
def our_results() -> Iterator[list[Tensor]]:
    """Yields a list of what `preprocess` and `patchify` have returned to `fuse` meanwhile."""
    results: list[Tensor] = []

    def listen(name: str) -> Any:
        function = getattr(render, name)

        def call(*arguments: Any, **named: Any) -> Any:
            result = function(*arguments, **named)
            results.append(result if isinstance(result, Tensor) else result[0])
            return result

        return mock.patch.object(render, name, call)

    with listen("preprocess"), listen("patchify"):
        yield results

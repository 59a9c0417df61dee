"""cpu_match with the AVX2 kernels, on a processor that may have better ones."""

from collections.abc import Callable, Iterator

from tvresize_torch import _C

from . import cpu_match
from .measure import Row


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    _C.probe_begin("avx2")
    try:
        for row in cpu_match.run(wanted):
            if "fixed_avx2" not in _C.probe_ran().split():
                raise SystemExit("this processor has no AVX2")
            yield row
    finally:
        _C.probe_begin(None)

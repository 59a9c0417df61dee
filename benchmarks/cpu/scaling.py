"""Time and peak memory, at a usual size and at ten times the pixels."""

import ctypes
import re
import time
from pathlib import Path

from ..harness.trial import Call, Tables
from ..workloads import scaling


def _release_free_pages() -> None:
    """Or a small result would reuse pages, which malloc never lets a large one do."""
    ctypes.CDLL(None).malloc_trim(0)


def _peak_resident_bytes() -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024


def _peak_bytes(call: Call) -> int:
    _release_free_pages()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _peak_resident_bytes()
    _result = call()
    return _peak_resident_bytes() - before


def _time(call: Call) -> float:
    def once() -> float:
        _release_free_pages()
        start = time.perf_counter()
        call()
        return (time.perf_counter() - start) * 1e6

    return min(once() for _ in range(15))


TABLES: Tables = {"tenfold": scaling.cases("cpu", 1, _time, _peak_bytes)}

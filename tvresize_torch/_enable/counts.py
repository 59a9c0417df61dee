"""What became of the eager calls, in this process and in the workers that it starts.

A worker may be killed, or still be running when the counts are read. So it reports each call at
once, to a table in memory that it shares with the process that started it.
"""

import contextlib
import itertools
import mmap
import os
import tempfile
import weakref
from collections import Counter
from typing import NamedTuple

from .. import _C

TAKEN = "taken"
# Some of the reasons why a call goes to the original. The kernels have more.
NOT_OFFERED = "not offered"  # also an invalid call, so that the error is the original's
MIGHT_DIFFER = "might differ"
SMALL = "too small"
SLOWER = "no faster"
NO_MEMORY = "out of memory"
UNTUNED = "untuned device"
WATCHED = "subclass or tracer"

_KINDS = itertools.product(("interpolate", "torchvision", "pillow"), (*_C.VERDICTS, WATCHED))
_PLACES = {kind: place for place, kind in enumerate(_KINDS)}

# Those of the `enable` in force.
taken: Counter[str] = Counter()
passed: Counter[tuple[str, str]] = Counter()


class Address(NamedTuple):
    """Where another process finds a table. It is plain data, because libraries such as joblib
    start their workers with picklers of their own."""

    path: str  # in /proc, so that no file outlives its owner
    identity: tuple[int, int]  # its device and inode: the owner may be gone, and its number reused


class Table:
    def __init__(self, descriptor: int, address: Address) -> None:
        self.counters = memoryview(mmap.mmap(descriptor, 8 * len(_PLACES))).cast("q")
        self.address = address


def _new_table() -> Table:
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.truncate(8 * len(_PLACES))
    path = f"/proc/{os.getpid()}/fd/{file.fileno()}"
    table = Table(file.fileno(), Address(path, _identity(file.fileno())))
    weakref.finalize(table, file.close)
    return table


_ancestors: list[Table] = []  # their tables
_own: list[Table] = []  # this one's, once it has a worker


def _identity(file: int | str) -> tuple[int, int]:
    status = os.stat(file)
    return status.st_dev, status.st_ino


def add(entry: str, verdict: str) -> None:
    if verdict == TAKEN:
        taken[entry] += 1
    else:
        passed[entry, verdict] += 1
    for table in _ancestors:
        _C.increment(table.counters, _PLACES[entry, verdict])


def tables_for_a_worker(listen: bool) -> list[Table]:
    """`listen` says whether this process wants reports too."""
    if listen and not _own:
        with contextlib.suppress(OSError):  # the counts are never worth stopping a worker for
            _own.append(_new_table())
    return _ancestors + _own


def open_tables(addresses: list[Address]) -> list[Table]:
    """Those that can still be reached."""
    tables = []
    for address in addresses:
        with contextlib.suppress(OSError):
            if _identity(address.path) == address.identity:
                with open(address.path, "r+b") as file:
                    tables.append(Table(file.fileno(), address))
    return tables


def stop_listening() -> None:
    """Workers that live on must not report to a later `enable`."""
    _own.clear()


def become_worker(tables: list[Table]) -> None:
    """Starts from zero, and from now on reports to these tables."""
    _ancestors[:] = tables
    _own.clear()
    taken.clear()
    passed.clear()


def collect() -> None:
    """Takes in what workers have reported since the last time."""
    for table, ((entry, verdict), place) in itertools.product(_own, _PLACES.items()):
        count = _C.read_and_clear(table.counters, place)
        if count and verdict == TAKEN:
            taken[entry] += count
        elif count:
            passed[entry, verdict] += count

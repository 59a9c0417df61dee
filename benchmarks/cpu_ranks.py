"""`interpolate` on lines and volumes and in `area`, on one thread, beside torch's."""

import functools
from collections.abc import Callable, Iterator

from . import ranks
from .cpu_resize import cpu_threads
from .measure import Row, cpu_row


def measure_case(case: ranks.Case) -> Row:
    operand = case.operand("cpu")
    functions = case.functions(operand)
    calls = {name: functools.partial(function, operand) for name, function in functions.items()}
    return cpu_row(case.name, calls)


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    with cpu_threads(1):
        yield from (measure_case(c) for c in ranks.both_ways(ranks.SMALL) if wanted(c.name))

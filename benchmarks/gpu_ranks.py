"""`interpolate` on lines and volumes and in `area`, forward and backward, beside torch's."""

from collections.abc import Callable, Iterator

from . import measure, ranks
from .measure import Row


def measure_case(case: ranks.Case) -> Row:
    operands = measure.cold_inputs(lambda: case.operand("cuda"), case.operand("cuda").nbytes)
    functions = case.functions(operands[0])
    calls = {name: measure.rotating(function, operands) for name, function in functions.items()}
    return measure.gpu_row(case.name, calls, case.bytes_moved() / measure.copy_rate())


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    return (measure_case(case) for case in ranks.both_ways(ranks.LARGE) if wanted(case.name))

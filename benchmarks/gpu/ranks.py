"""`interpolate` on lines and volumes and in `area`, forward and backward, beside torch's."""

from ..harness import gpu
from ..harness.trial import Tables, Trial, each
from ..workloads import ranks, sweeps


def beside_torch(case: ranks.Case) -> Trial:
    operands = gpu.cold_inputs(lambda: case.operand("cuda"))
    return gpu.trial(case.functions(operands[0]), operands, case.bytes_moved())


TABLES: Tables = {
    "usual": each(beside_torch, ranks.both_ways(ranks.LARGE)),
    "sweep": each(beside_torch, sweeps.ranks()),
}

"""`correlate`, beside `F.conv*d`."""

from functools import partial

import tvresize_torch as tvr

from ..harness.results import OURS
from ..harness.trial import Tables, Trial, best_times, each
from ..workloads import correlations

# Torch needs seconds and gigabytes for the GPU's sizes.
SIDES = {1: 150_000, 2: 512, 3: 64}


def beside_torch(case: correlations.Case) -> Trial:
    input = case.input("cpu")[(slice(SIDES[case.rank]),) * case.rank].contiguous()
    kernel = case.kernel("cpu")
    ours, theirs = (partial(f, input, kernel) for f in (tvr.correlate, correlations.convolve))
    correlations.check(ours(), input, kernel)
    return Trial({OURS: ours, "F.conv": theirs}, partial(best_times, seconds=0.5))


TABLES: Tables = {"usual": each(beside_torch, correlations.CASES)}

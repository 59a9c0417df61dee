"""`interpolate` on lines and volumes and in `area`, forward and backward, beside torch's."""

from ..harness.trial import Tables, Trial, each
from ..workloads import ranks

TABLES: Tables = {
    "usual": each(lambda case: Trial(case.calls("cpu")), ranks.both_ways(ranks.SMALL))
}

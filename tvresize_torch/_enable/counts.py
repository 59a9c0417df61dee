"""What became of this process's eager calls."""

import os
from collections import Counter

# Why a call goes to the original.
NOT_OFFERED = "not offered"  # also an invalid call, so that the error is the original's
MIGHT_DIFFER = "might differ"
SMALL = "too small"
SLOWER = "no faster"
UNTUNED = "untuned device"
WATCHED = "subclass or tracer"

# Those of the `enable` in force.
taken: Counter[str] = Counter()
passed: Counter[tuple[str, str]] = Counter()


def _forget_the_parents() -> None:
    taken.clear()
    passed.clear()


os.register_at_fork(after_in_child=_forget_the_parents)

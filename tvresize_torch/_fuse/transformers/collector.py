"""Makes Python's cycle collector wait longer while a processor runs.

A batch of tiles is tens of thousands of small objects, which form no cycles and all die when the
call ends. The collector would take them for long-lived ones, and so search the whole program every
few calls. That costs several times what the calls do.

It is never turned off, because all threads share it, and an interrupt can skip any clean-up.
"""

import gc

PATIENT = 100_003  # new objects between collections; no program would choose this very number
_usual = PATIENT


def relax() -> None:
    global _usual
    if 0 < (threshold := gc.get_threshold()[0]) < PATIENT:
        _usual = threshold
        gc.set_threshold(PATIENT)


def restore() -> None:
    """Unless the program has set a threshold of its own meanwhile."""
    if gc.get_threshold()[0] == PATIENT:
        gc.set_threshold(_usual)

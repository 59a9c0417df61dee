"""Keeps Python's cycle collector from running during a processor's call.

A batch of tiles is tens of thousands of small objects, which form no cycles and all die when the
call ends. The collector would take them for long-lived ones, and so search the whole program every
few calls. That costs several times what the calls do.
"""

import gc
import os
import threading

_pauser: int | None = None  # the thread that turned it off


def pause() -> None:
    global _pauser
    if gc.isenabled():
        gc.disable()
        _pauser = threading.get_ident()


def resume() -> None:
    """Ends this thread's pause, if it has one."""
    if _pauser == threading.get_ident():
        _end_any_pause()


def _end_any_pause() -> None:
    global _pauser
    if _pauser is not None:
        _pauser = None
        gc.enable()


os.register_at_fork(after_in_child=_end_any_pause)  # the child may lack the thread

"""`torch.nn.functional.interpolate`.

torch's own function runs, with the gate open (csrc/enable/gate.h), and our kernels under its ops
take the call or hand it on. What never reaches them is for `compiled.py` and `deterministic.py`.
"""

from typing import Any

from torch import Tensor, are_deterministic_algorithms_enabled
from torch.nn import Parameter
from torch.overrides import has_torch_function_unary

from .. import _originals
from .._C import close_gate, open_gate
from .._internals import compile_context
from .._originals import hands_off
from . import compiled, counts, deterministic
from .counts import NOT_OFFERED, TAKEN, UNTUNED, WATCHED
from .hook import Hook

HOOK = Hook(
    _originals.interpolate,
    "torch.nn.functional",
    "input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias",
)

# Not `Exception`: `checkpoint` raises one of its own through a valid call.
_REFUSALS = (RuntimeError, ValueError, TypeError, AttributeError, ArithmeticError)


def attempt(
    input: Any,
    size: Any,
    factor: Any,
    mode: Any,
    corners: Any,
    recompute: Any,
    antialias: Any,
    entry: str = "interpolate",
) -> Tensor | None:
    """The call is counted for `entry`. Every small one pays for these steps, so they are written
    out flat."""
    if entry == "interpolate" and (hands_off.get() or has_torch_function_unary(input)):
        return None  # a handler sees the call first, and usually makes it again
    original = HOOK.original
    if type(input) is not Tensor and compile_context() is not None:
        options = (size, factor, mode, corners, recompute, antialias)
        return compiled.interpolate(original, input, *options)
    try:
        if are_deterministic_algorithms_enabled():
            options = (size, factor, mode, corners, recompute, antialias)
            if (result := deterministic.attempt(original, input, *options)) is not None:
                counts.add(entry, TAKEN)
                return result
        open_gate()
        result = original(input, size, factor, mode, corners, recompute, antialias)
    except _REFUSALS:
        counts.add(entry, NOT_OFFERED)
        raise
    finally:
        verdict = close_gate()
    counts.add(entry, verdict or _why_no_kernel_ran(input))
    return result


def _why_no_kernel_ran(input: Tensor) -> str:
    if type(input) not in (Tensor, Parameter):
        return WATCHED
    return NOT_OFFERED if input.is_cpu or input.is_cuda else UNTUNED

"""A short cut for the usual call of `resize`, where a small image costs less than the call.

It serves a plain tensor that nothing records: no autograd, compiler, tracer or mode. So it can call
an op whose arguments torch converts sooner, and which no graph will ever hold. Each function call
here costs a few percent of a small resize.
"""

from torch import Tensor
from torch.compiler import is_compiling
from torchvision.transforms import InterpolationMode

from .._arguments.modes import MODES, RULES, Interpolation
from .._arguments.sizes import Size, output_size
from .._internals import direct_call, is_watched
from .._ops import errors, library
from .matches import tensor_rule

_resize = direct_call(library.resize_eager)

# The C API's number for each mode, with antialias and without.
_SMOOTH = {name: mode.native for name, mode in MODES.items()}
_PLAIN = {name: mode.native for name, mode in MODES.items() if not mode.needs_antialias}


def resize(
    image: Tensor,
    size: Size,
    interpolation: Interpolation,
    max_size: int | None,
    antialias: bool | None,
    match: str | None = None,
) -> Tensor | None:
    """None leaves the call to the general route."""
    if is_compiling() or image.requires_grad or is_watched():
        return None
    name = interpolation._value_ if isinstance(interpolation, InterpolationMode) else interpolation
    modes, shape = _SMOOTH if antialias else _PLAIN, image.shape
    if type(name) is not str or name not in modes or len(shape) < 3:
        return None
    rule = 0 if match is None else RULES[tensor_rule(match, name, bool(antialias), image.dtype)]
    old_height, old_width = shape[-2], shape[-1]
    height, width = output_size(old_height, old_width, size, max_size)
    if height == old_height and width == old_width:
        return image
    try:
        return _resize(image, height, width, modes[name], bool(antialias), rule)
    except errors.RAISED as error:
        errors.raise_if_ours(error, image)
        raise

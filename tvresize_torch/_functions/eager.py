"""A short cut for the usual call of `resize`, where a small image costs less than the call.

It serves a plain tensor that nothing records: no autograd, compiler, tracer or mode. So it can call
an op whose arguments torch converts sooner, and which no graph will ever hold. Each function call
here costs some 3% of a small resize, which is why the conditions are written out.
"""

from torch import Tensor
from torch._C import (
    _are_functorch_transforms_active,
    _dispatch_call_boxed,
    _is_torch_function_mode_enabled,
    _is_tracing,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad
from torch.compiler import is_compiling
from torchvision.transforms import InterpolationMode

from .. import _ops
from .._arguments import TENSOR_MODES, Interpolation, Size, output_size
from .._ops import calls as _calls

_OP = _ops.resize_eager._handle
_LANCZOS = TENSOR_MODES["lanczos"]


def resize(
    image: Tensor,
    size: Size,
    interpolation: Interpolation,
    max_size: int | None,
    antialias: bool | None,
) -> Tensor | None:
    """None leaves the call to the general route."""
    if (
        is_compiling()
        or image.requires_grad
        or forward_ad._current_level >= 0
        or _are_functorch_transforms_active()
        or _len_torch_dispatch_stack()
        or _is_torch_function_mode_enabled()
        or _is_tracing()
    ):
        return None
    name = interpolation._value_ if isinstance(interpolation, InterpolationMode) else interpolation
    mode = TENSOR_MODES.get(name) if type(name) is str else None
    shape = image.shape
    if mode is None or len(shape) < 3 or (mode == _LANCZOS and not antialias):
        return None
    old_height, old_width = shape[-2], shape[-1]
    height, width = output_size(old_height, old_width, size, max_size)
    if height == old_height and width == old_width:
        return image
    try:
        return _dispatch_call_boxed(_OP, image, height, width, mode, bool(antialias))
    except RuntimeError as error:
        _calls.name_out_of_memory(error, image)
        raise

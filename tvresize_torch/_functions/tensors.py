"""`resize` for a plain tensor, with every argument."""

import torch
from torch import Tensor

from .. import _arguments
from .._arguments import Interpolation, Size
from .._arguments import streams as _streams
from .._arguments.streams import Stream
from .._ops import calls as _calls


def resize(
    inpt: Tensor,
    size: Size,
    interpolation: Interpolation,
    max_size: int | None,
    antialias: bool | None,
    layout: str,
    out: Tensor | None,
    stream: Stream | None,
) -> Tensor:
    _arguments.check_image(inpt, "inpt")
    mode, antialias = _arguments.tensor_mode(interpolation, antialias)
    last = _arguments.channels_are_last(layout, inpt)
    image = inpt.movedim(-1, -3) if last else inpt
    shape = image.shape
    new_size = _arguments.output_size(shape[-2], shape[-1], size, max_size)

    if out is not None:
        _check_out(out, image, new_size, last)
        target = out.movedim(-1, -3) if last else out
        if stream is None:
            _calls.resize_into(image, target, mode, antialias)
        else:
            with _streams.running_on(stream, [inpt, out]):
                _calls.resize_into(image, target, mode, antialias)
        torch.autograd.graph.increment_version(out)
        return out

    # In a graph, this test would split it by shape.
    if not torch.compiler.is_compiling() and new_size[0] == shape[-2] and new_size[1] == shape[-1]:
        if stream is not None:
            _streams.resolve(stream, inpt.device)
        return inpt
    if stream is None:
        result = _calls.resize(image, new_size, mode, antialias)
    else:
        with _streams.running_on(stream, [inpt]) as results:
            result = _calls.resize(image, new_size, mode, antialias)
            results.append(result)
    return result.movedim(-3, -1) if last else result


def _check_out(out: Tensor, image: Tensor, size: list[int], channels_last: bool) -> None:
    """What the op cannot know. It checks dtype and memory itself."""
    _arguments.check_image(out, "out")
    *leading, channels = image.shape[:-2]
    expected = [*leading, *size, channels] if channels_last else [*leading, channels, *size]
    if list(out.shape) != expected:
        raise ValueError(f"out must have shape {expected}, got {list(out.shape)}")
    if out.device != image.device:
        raise ValueError(f"out is on {out.device}, but the input is on {image.device}")
    if torch.is_grad_enabled() and (image.requires_grad or out.requires_grad):
        raise RuntimeError("out= does not support gradients, but a tensor here requires them")

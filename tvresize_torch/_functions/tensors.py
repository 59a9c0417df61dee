"""`resize` for a plain tensor, with every argument."""

import torch
from torch import Tensor
from torch.compiler import is_compiling

from .._arguments import streams
from .._arguments.images import channels_are_last, check_image, check_writable, is_interleaved
from .._arguments.modes import Interpolation, tensor_mode
from .._arguments.sizes import Size, output_size
from .._arguments.streams import Stream
from .._internals import in_jit_trace
from .._ops import run
from .matches import tensor_rule


def resize(
    inpt: Tensor,
    size: Size,
    interpolation: Interpolation,
    max_size: int | None,
    antialias: bool | None,
    match: str | None,
    layout: str,
    out: Tensor | None,
    stream: Stream | None,
) -> Tensor:
    check_image(inpt, "inpt")
    mode, antialias = tensor_mode(interpolation, antialias, match)
    rule = tensor_rule(match, mode, antialias, inpt.dtype)
    last = channels_are_last(layout, inpt)
    image = inpt.movedim(-1, -3) if last else inpt
    shape = image.shape
    new_size = output_size(shape[-2], shape[-1], size, max_size)

    if out is not None:
        _check_out(out, image, new_size, last)
        target = out.movedim(-1, -3) if last else out
        streams.run_on(stream, [inpt, out], run.resize_into, (image, target, mode, antialias, rule))
        torch.autograd.graph.increment_version(out)
        return out

    # In a graph, this test would split it by shape.
    recorded = is_compiling() or in_jit_trace()
    if not recorded and new_size[0] == shape[-2] and new_size[1] == shape[-1]:
        if stream is not None:
            streams.resolve(stream, inpt.device)
        return inpt
    arguments = (image, new_size, mode, antialias, is_interleaved(image, last), rule)
    result = streams.run_on(stream, [inpt], run.resize, arguments)
    return result.movedim(-3, -1) if last else result


def _check_out(out: Tensor, image: Tensor, size: list[int], channels_last: bool) -> None:
    """What the op cannot know. It checks dtype and memory itself."""
    check_image(out, "out")
    *leading, channels = image.shape[:-2]
    expected = [*leading, *size, channels] if channels_last else [*leading, channels, *size]
    if list(out.shape) != expected:
        raise ValueError(f"out must have shape {expected}, got {list(out.shape)}")
    check_writable(out, image.device, image.requires_grad)

"""Ops that only stored programs name, as calls of today's."""

from typing import Any

import torch
from torch import Tensor

from .._arguments.images import has_adjacent_channels
from . import library

_BATCH = "(Tensor[] images, SymInt[] sizes, str interpolation, bool antialias, str layout)"


def _listed(
    images: list[Tensor], sizes: list[int], mode: str, antialias: bool, layout: str
) -> list[Tensor]:
    planes = [image.movedim(-1, -3) for image in images] if layout == "HWC" else images
    formats = [int(has_adjacent_channels(image)) for image in planes]
    return library.resize_list(images, sizes, mode, antialias, layout, formats)


def _end_to_end(*arguments: Any) -> Tensor:
    return torch.cat([result.as_strided([result.numel()], [1]) for result in _listed(*arguments)])


# Release 0.1: the first from export, the second from torch.jit.trace.
for _schema, _kernel in {
    f"resize_batch{_BATCH} -> Tensor": _end_to_end,
    f"_resize_batch_eager{_BATCH} -> Tensor[]": _listed,
}.items():
    library.registry.impl(library.registry.define(_schema), _kernel, "CompositeImplicitAutograd")

# Release 0.2. In `LINEAR`, it gets the rules of `resample` for autograd, vmap, DTensor and ONNX.
library.registry.define(
    "resample_nd(Tensor input, SymInt[] size, str interpolation, bool antialias, str coordinates, "
    'str rounding, float[] scales, bool transpose, bool? channels_last=None, str rule="none") '
    "-> Tensor"
)
library.registry.impl("resample_nd", library.resample, "CompositeExplicitAutograd")
library.LINEAR[torch.ops.tvresize.resample_nd.default] = library.Sampling

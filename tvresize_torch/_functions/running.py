"""Runs a `Preprocessing` where `device` and `out` say."""

import torch
from torch import Tensor

from .._arguments.devices import Device, resolve
from .._arguments.images import check_writable
from .._arguments.numbers import check_flag
from .._inputs import upload
from .._internals import in_dispatch_mode, in_jit_trace
from .._ops import run
from .._ops.preprocessing import Preprocessing
from . import stepwise


def run_checked(
    call: Preprocessing, device: Device | None, out: Tensor | None, non_blocking: bool
) -> Tensor:
    check_flag(non_blocking, "non_blocking")
    source = call.images[0].device
    target = source if device is None else resolve(device)
    if call.lookup is not None and not call.lookup.is_cpu and call.lookup.device != target:
        raise ValueError(f"lookup is on {call.lookup.device}, but the images are on {target}")
    if out is not None:
        if not isinstance(out, Tensor):
            raise TypeError(f"out must be a tensor, got {type(out).__name__}")
        check_writable(out, target)
    if target != source and not _is_traced(call):  # before anything is uploaded
        run.check_preprocess(None if out is None or out.is_meta else out, *call)
    return run_valid(call, target, out, non_blocking)


def run_valid(
    call: Preprocessing, target: torch.device, out: Tensor | None = None, non_blocking: bool = False
) -> Tensor:
    """For a caller that knows its arguments to be right."""
    first = call.images[0]
    if target == first.device:
        return _computed(call, out)
    if _is_traced(call) or not (first.is_cpu and target.type == "cuda"):
        return _computed(call._replace(images=[image.to(target) for image in call.images]), out)
    images, read = upload.to_gpu(call.images, target)
    try:
        return _computed(call._replace(images=images), out)
    finally:  # last, so that the kernels are queued while the GPU reads
        if read is not None and not non_blocking:
            read.synchronize()


def _computed(call: Preprocessing, out: Tensor | None) -> Tensor:
    if stepwise.is_for_onnx():
        result = stepwise.preprocess(call)
        return result if out is None else out.copy_(result)
    if out is None:
        return run.preprocess(*call)
    run.preprocess_into(out, *call)
    torch.autograd.graph.increment_version(out)
    return out


def _is_traced(call: Preprocessing) -> bool:
    is_traced = torch.compiler.is_compiling() or in_dispatch_mode() or in_jit_trace()
    return bool(is_traced or call.images[0].is_meta)

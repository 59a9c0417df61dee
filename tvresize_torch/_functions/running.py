"""Runs a `Preprocessing` where `device` and `out` say."""

import torch
from torch import Tensor

from .._arguments.devices import Device, resolve
from .._arguments.images import check_writable
from .._internals import in_dispatch_mode, in_jit_trace
from .._ops import calls
from .._ops.library import Preprocessing
from . import stepwise, upload


def run(call: Preprocessing, device: Device | None, out: Tensor | None) -> Tensor:
    source = call.images[0].device
    target = source if device is None else resolve(device)
    if call.lookup is not None and not call.lookup.is_cpu and call.lookup.device != target:
        raise ValueError(f"lookup is on {call.lookup.device}, but the images are on {target}")
    if out is not None:
        if not isinstance(out, Tensor):
            raise TypeError(f"out must be a tensor, got {type(out).__name__}")
        check_writable(out, target)
    if target != source:
        call = call._replace(images=_moved(call, target, out))
    if stepwise.is_for_onnx():
        result = stepwise.preprocess(call)
        return result if out is None else out.copy_(result)
    if out is None:
        return calls.preprocess(*call)
    calls.preprocess_into(out, *call)
    torch.autograd.graph.increment_version(out)
    return out


def _moved(call: Preprocessing, target: torch.device, out: Tensor | None) -> list[Tensor]:
    first = call.images[0]
    if torch.compiler.is_compiling() or in_dispatch_mode() or in_jit_trace() or first.is_meta:
        return [image.to(target) for image in call.images]
    calls.check_preprocess(None if out is None or out.is_meta else out, *call)
    if first.is_cpu and target.type == "cuda":
        return upload.to_gpu(call.images, target)
    return [image.to(target) for image in call.images]

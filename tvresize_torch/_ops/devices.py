"""The devices that we have kernels for, and one message for the other GPUs."""

import functools
import warnings
from typing import Any, NoReturn

import torch

from .. import _C
from . import library

_HAS_CUDA = bool(_C.cuda_architectures()) and not torch.version.hip


def has_kernels(tensor: torch.Tensor) -> bool:
    return tensor.is_cpu or (tensor.is_cuda and _HAS_CUDA) or tensor.is_meta


def _refuse(kind: str, *_: Any, **__: Any) -> NoReturn:
    raise NotImplementedError(
        f"tvresize_torch supports CPU tensors and CUDA tensors on NVIDIA GPUs, not {kind} tensors. "
        "Move them to the CPU, or use torch's and torchvision's own functions"
    )


# By dispatch key. A torch for ROCm calls its tensors CUDA ones.
_UNSUPPORTED = {"XPU": "XPU", "MPS": "MPS"} | ({"CUDA": "ROCm"} if torch.version.hip else {})

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # that the CUDA kernel is replaced
    for _key, _kind in _UNSUPPORTED.items():
        for _op in library.ALL:
            library.registry.impl(_op, functools.partial(_refuse, _kind), _key)

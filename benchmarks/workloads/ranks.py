"""Workloads on lines and volumes, and in `area`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, bfloat16, float16, float32

import tvresize_torch as tvr
from tests.support import reference

from ..harness.results import OURS
from ..harness.trial import Calls, require
from .tensors import noise

_TAPS = {"nearest": 1, "nearest-exact": 1, "linear": 2, "trilinear": 2, "tricubic": 4}


@dataclass(frozen=True)
class Case:
    dtype: torch.dtype
    shape: tuple[int, ...]
    size: tuple[int, ...]
    mode: str
    channels_last: bool = False
    antialias: bool = False
    backward: bool = False

    @property
    def name(self) -> str:
        shape, size = ("x".join(map(str, sides)) for sides in (self.shape, self.size))
        words = [str(self.dtype).removeprefix("torch."), "channels-last" * self.channels_last]
        words += [shape, "to", size, self.mode, "antialias" * self.antialias]
        return " ".join(filter(None, words)) + ", backward" * self.backward

    def _tensor(self, sides: tuple[int, ...], device: str) -> Tensor:
        n, c = self.shape[:2]
        if self.channels_last:
            return noise((n, *sides, c), self.dtype, device).movedim(-1, 1)
        return noise((n, c, *sides), self.dtype, device)

    def operand(self, device: str) -> Tensor:
        """A random input, or for the backward pass a gradient of the result."""
        return self._tensor(self.size if self.backward else self.shape[2:], device)

    def bytes_moved(self) -> int:
        """The source rows that some output needs, plus the output. A gradient has every row."""
        n, c, *sides = self.shape
        if self.mode in _TAPS and not (self.antialias or self.backward):
            for axis, new in enumerate(self.size[:-1]):
                sides[axis] = min(sides[axis], new * _TAPS[self.mode])
        return n * c * (math.prod(sides) + math.prod(self.size)) * self.dtype.itemsize

    def functions(self, operand: Tensor) -> dict[str, Callable[[Tensor], Tensor]]:
        """Ours, checked on `operand`, and torch's if it can do the case."""
        functions = {OURS: self._function(tvr.interpolate, operand.device.type)}
        self._check(operand, functions[OURS](operand))
        # There torch 2.11's windows overflow 32 bits on a GPU, and it reads outside its input.
        overflows = self.mode == "area" and self.shape[-1] * self.size[-1] >= 1 << 31
        if not (self.antialias or self.mode == "tricubic" or overflows):
            functions["torch"] = self._function(F.interpolate, operand.device.type)
        return functions

    def calls(self, device: str) -> Calls:
        """Those functions, on one operand."""
        operand = self.operand(device)
        return {name: partial(call, operand) for name, call in self.functions(operand).items()}

    def _function(
        self, interpolate: Callable[..., Tensor], device: str
    ) -> Callable[[Tensor], Tensor]:
        def forward(input: Tensor) -> Tensor:
            return interpolate(input, self.size, mode=self.mode, antialias=self.antialias)

        if not self.backward:
            return forward
        input = self._tensor(self.shape[2:], device).requires_grad_()
        result = forward(input)
        return lambda upstream: torch.autograd.grad(result, input, upstream, retain_graph=True)[0]

    def _check(self, operand: Tensor, result: Tensor) -> None:
        """The first and last channels, against the tests' float64 reference."""
        size = self.shape[2:] if self.backward else self.size
        for end in (0, -1):
            source, got = operand[end, end], result[end, end].double()
            exact = reference.resize_axes(source, size, self.mode, self.antialias, self.backward)
            largest = max(exact.abs().max().item(), source.double().max().item())
            if self.dtype.is_floating_point:
                rounding = torch.finfo(self.dtype).eps * largest
            else:
                exact, rounding = exact.clamp(0, torch.iinfo(self.dtype).max), 0.5
            require((got - exact).abs().max() <= rounding + 4e-6 * largest)


def both_ways(cases: list[Case]) -> list[Case]:
    return [replace(case, backward=backward) for backward in (False, True) for case in cases]


# A 3-D U-Net's decoder twice, a CT scan, a video autoencoder twice, audio features and pooling.
LARGE = [
    Case(float16, (2, 32, 64, 64, 64), (128, 128, 128), "trilinear"),
    Case(float16, (2, 32, 64, 64, 64), (128, 128, 128), "trilinear", channels_last=True),
    Case(float32, (1, 1, 300, 512, 512), (200, 333, 333), "trilinear"),
    Case(bfloat16, (1, 128, 9, 120, 160), (9, 240, 320), "nearest"),
    Case(bfloat16, (1, 128, 5, 120, 160), (10, 240, 320), "nearest"),
    Case(float32, (32, 256, 1500), (6000,), "linear"),
    Case(float32, (64, 3, 512, 512), (224, 224), "area"),
]
SMALL = [
    Case(float16, (1, 32, 24, 24, 24), (48, 48, 48), "trilinear"),
    Case(float16, (1, 32, 24, 24, 24), (48, 48, 48), "trilinear", channels_last=True),
    Case(float32, (1, 1, 75, 256, 256), (50, 167, 167), "trilinear"),
    Case(bfloat16, (1, 16, 9, 60, 80), (9, 120, 160), "nearest"),
    Case(bfloat16, (1, 16, 5, 60, 80), (10, 120, 160), "nearest"),
    Case(float32, (2, 256, 1500), (6000,), "linear"),
    Case(float32, (4, 3, 512, 512), (224, 224), "area"),
]

"""A fused torchvision or timm pipeline."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torchvision.transforms import v2
from torchvision.transforms.functional import pil_to_tensor

from .. import _internals, _originals
from . import check, devices, render
from .fates import fates
from .plan import Plan
from .samples import finish
from .steps import Step, without_tv_tensors
from .torchvision import ADAPTERS, CONTAINERS
from .walk import through


class _Translation(NamedTuple):
    marks: list[tuple[int, bool]]  # each transform's `id`, and whether it has hooks
    kinds: list[type]
    steps: list[Step]  # they keep the transforms alive, so no `id` is reused


class FusedPipeline:
    """What `fuse` returns for a transform."""

    def __init__(self, pipeline: Callable[..., Any], device: torch.device | None) -> None:
        self.pipeline, self.device, self.creator = pipeline, device, os.getpid()
        self.agrees = True
        self.translation = _Translation([], [], [])
        self.current_steps()

    def current_steps(self) -> list[Step]:
        """Those of the pipeline as it is now: programs edit a `Compose`, and add hooks."""
        if self.agrees:
            leaves, known = list(_leaves(self.pipeline)), self.translation
            marks = [(id(leaf), _internals.is_customised(leaf)) for leaf in leaves]
            if marks == known.marks:
                return known.steps
            steps = [step for leaf in leaves for step in _translated(leaf)]
            kinds = [type(leaf) for leaf in leaves]
            if kinds == known.kinds or _originals.untouched(_agrees, self.pipeline, steps):
                self.translation = _Translation(marks, kinds, steps)
                return steps
            self.agrees = False
            check.warn(self.pipeline)
        return [Step(type(self.pipeline).__name__, self.pipeline)]

    def __call__(self, /, *sample: Any, **named: Any) -> Any:
        devices.check_process(self.device, self.creator, "call batch()")
        if len(sample) != 1 or named:
            return devices.move(self.pipeline(*sample, **named), self.device)
        result = finish(through(self.current_steps(), sample[0]), self.device, is_last=True)
        return devices.move(result, self.device)

    def batch(self, images: Iterable[Any]) -> Tensor:
        """As `torch.stack([pipeline(image) for image in images])`, with the last pass shared."""
        devices.check_process(self.device, self.creator, "call batch()")
        if not isinstance(images, Iterable):
            raise TypeError(f"images must be a list of images, got {type(images).__name__}")
        if isinstance(images, (list, tuple, Tensor)):
            steps = self.current_steps()
            results = [through(steps, image) for image in images]
        else:  # an iterator may put its next frame where this one is
            results = [self(image) for image in images]
        _check_stackable(results)
        if all(isinstance(result, Plan) for result in results):
            return render.stack(results, self.device)
        tensors = [finish(result, self.device, is_last=True) for result in results]
        return torch.stack(devices.move(tensors, self.device))

    def __reduce__(self) -> tuple[Any, ...]:
        from .entry import fuse

        return fuse, (self.pipeline, self.device and str(self.device))

    def __repr__(self) -> str:
        steps = self.current_steps()
        words = fates(steps) if self.agrees else [f"not fused ({check.DIFFERS})"]
        lines = [f"  {step.name}: {fate}" for step, fate in zip(steps, words, strict=True)]
        end = f"  device={self.device}\n)" if self.device else ")"
        return "\n".join(["tvresize_torch.fuse(", *lines, end])


def _leaves(transform: Any) -> Iterator[Any]:
    if isinstance(transform, FusedPipeline) and transform.device is None:
        transform = transform.pipeline
    contents = CONTAINERS.get(type(transform))
    if contents is None or _internals.is_customised(transform):
        yield transform
    else:
        for inner in contents(transform):
            yield from _leaves(inner)


def _translated(transform: Any) -> Iterable[Step]:
    kind = type(transform)
    adapter = ADAPTERS.get(kind)
    if kind.__module__.startswith("timm."):
        from . import timm

        adapter = timm.ADAPTERS.get(kind)
    if adapter is None or _internals.is_customised(transform):
        return [Step(getattr(transform, "__name__", kind.__name__), transform)]
    steps = adapter(transform)
    return steps if isinstance(transform, v2.Transform) else map(without_tv_tensors, steps)


def _check_stackable(results: Sequence[Any]) -> None:
    if not results:
        raise ValueError("images is empty, so the result has no shape; pass at least one image")
    for i, result in enumerate(results):
        kind = result.kind if isinstance(result, Plan) else type(result)
        if not issubclass(kind, Tensor):
            raise TypeError(f"batch needs a pipeline that gives tensors, got {kind.__name__}")
        if result.shape != results[0].shape:
            raise ValueError(
                f"images must give results of one shape, but image {i} gives "
                f"{list(result.shape)} and image 0 {list(results[0].shape)}"
            )


def _agrees(pipeline: Any, steps: Sequence[Step]) -> bool:
    """Tries each run of steps that we translate. The others are the program's, and may count their
    calls or need real data."""

    def in_turn(run: Sequence[Step], sample: Any) -> Any:
        for step in run:
            sample = step.run(sample)
        return sample

    photos = check.photos()
    runs = [list(run) for known, run in itertools.groupby(steps, lambda s: bool(s.choose)) if known]
    for run, sample in itertools.product(runs, [*photos, pil_to_tensor(photos[0])]):
        try:
            with check.unnoticed():
                theirs = pipeline(sample) if len(run) == len(steps) else in_turn(run, sample)
                next_theirs = check.next_numbers()
        except Exception:
            continue  # not an input for this run
        with check.unnoticed():
            ours = finish(through(run, sample)), check.next_numbers()
        if not check.same(ours, (theirs, next_theirs)):
            return False
    return True

"""Transforms that only call others. Those that choose at random do so with their own code."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torchvision import transforms as v1
from torchvision.transforms import v2

from ..borrowing import twin_of, with_globals

# Takes a transform and an image, and gives the image after it. Both may be deferred or real.
Through = Callable[..., Any]


@dataclass(frozen=True)
class Container:
    """It runs all its steps in order."""

    attribute: str | None  # that holds them; None if it is a sequence itself

    def held_by(self, transform: Any) -> Any:
        return transform if self.attribute is None else getattr(transform, self.attribute)

    def run(self, transform: Any, image: Any, through: Through) -> Any:
        for step in self.held_by(transform):
            image = through(step, image)
        return image

    def run_unpacking(self, transform: Any, arguments: tuple[Any, ...], through: Through) -> Any:
        """A v2 container, on several arguments."""
        for step in self.held_by(transform):
            arguments = through(step, *arguments)
        return arguments


@dataclass(frozen=True)
class Chooser(Container):
    """It draws which steps to run, or their order."""

    attribute: str
    is_nested: bool = False  # whether it holds lists of steps

    def run(self, transform: Any, image: Any, through: Through) -> Any:
        return self.run_unpacking(transform, (image,), through)

    def run_unpacking(self, transform: Any, arguments: tuple[Any, ...], through: Through) -> Any:
        steps = self.walked(transform, through)
        return _code_of(type(transform))(twin_of(transform, **{self.attribute: steps}), *arguments)

    def walked(self, transform: Any, through: Through) -> Any:
        return _Walked(self.held_by(transform), through, self.is_nested)

    def only_passes_on(self, kind: type) -> bool:
        """Whether this release's class does nothing to an image but give it to its steps."""
        image = object()
        own = {"random": random.Random(0), "np": SimpleNamespace(random=np.random.RandomState(0))}
        example = self.example_of(kind, lambda image: image)
        return all(with_globals(_code_of(kind), own)(example, image) is image for _ in range(4))

    def example_of(self, kind: type, step: Any) -> Any:
        return kind([[step] * 2] if self.is_nested else [step] * 2)


@dataclass(frozen=True)
class Wrapper(Chooser):
    """It draws whether to run its one step."""

    def held_by(self, transform: Any) -> Any:
        return [getattr(transform, self.attribute)]

    def walked(self, transform: Any, through: Through) -> Any:
        return partial(through, getattr(transform, self.attribute))

    def example_of(self, kind: type, step: Any) -> Any:
        return twin_of(kind(p=0.5), **{self.attribute: step})


def _code_of(kind: type) -> Any:
    return kind.forward if issubclass(kind, torch.nn.Module) else kind.__call__


class _Walked(Sequence[Any]):
    """A view of `steps` in which each takes a deferred image too."""

    def __init__(self, steps: Sequence[Any], through: Through, is_nested: bool) -> None:
        self.steps, self.through, self.is_nested = steps, through, is_nested

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, index: Any) -> Any:
        return self.walked(self.steps[index])

    def __iter__(self) -> Iterator[Any]:
        return map(self.walked, self.steps)

    def walked(self, step: Any) -> Any:
        return _Walked(step, self.through, False) if self.is_nested else partial(self.through, step)


# Subclasses may do anything, so a transform's type must be one of these exactly.
CONTAINERS: dict[type, Container] = {torch.nn.Sequential: Container(None)}
for _library in (v1, v2):
    CONTAINERS[_library.Compose] = Container("transforms")
    for _kind in (_library.RandomApply, _library.RandomChoice, _library.RandomOrder):
        CONTAINERS[_kind] = Chooser("transforms")

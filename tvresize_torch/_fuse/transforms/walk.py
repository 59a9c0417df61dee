"""An image's way through a pipeline: deferred over the steps that we know, real for the rest."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor
from torchvision import tv_tensors
from torchvision.transforms import v2

from ..._arguments.devices import resolve
from ..._calls import Calls
from ..._inputs import files, lists, postponed
from ..._inputs.decoding import by_kernels
from .. import deferred, fetch, sources
from ..deferred import Deferred, Step
from ..fusion import move
from ..moving import moves
from ..promises import promise
from ..sources import CPU
from .containers import Container
from .lookup import rule_for
from .rules import Rule, name_of
from .samples import Leaves

NOT_ALONE = "it is fused on one image alone"
SAMPLES = tuple, list, Mapping
_TV_TENSORS = tv_tensors.Image, tv_tensors.Mask


class Walk:
    """One call of a fused transform."""

    def __init__(self, device: torch.device | None, calls: Calls) -> None:
        self.device, self.calls = device, calls
        self.promises = device is None and fetch.defers()  # whether a loader will finish results
        self.postpones = fetch.postpones_for(None) if self.promises else bool
        self.leaves: Leaves | None = None  # of a sample, while it may hold blanks
        self.results: list[Any] = []  # of a batch's images so far
        self.safe = 0  # how many of those no longer depend on anybody else's memory
        # By a transform's id, its rule and itself, so that no other can get that id. They hold
        # until code that we don't know runs.
        self.rules: dict[int, tuple[Any, Any]] = {}

    def on_sample(self, rule: Any, transform: Any, arguments: tuple[Any, ...]) -> Any:
        self.leaves = self.leaves or Leaves(self.start, self.apply, self.calls)
        return rule.on_sample(transform, arguments, self.leaves)

    def resolved(self, sample: Any, finish: Callable[[Deferred], Any] = deferred.real) -> Any:
        """Without blanks."""
        leaves, self.leaves = self.leaves, None
        return sample if leaves is None else leaves.resolved(sample, finish)

    def rule_for(self, transform: Any) -> Any:
        if (known := self.rules.get(id(transform))) is None:
            known = self.rules[id(transform)] = rule_for(transform), transform
        return known[0]

    def through(self, transform: Any, image: Any) -> Any:
        """The pipeline is read as it runs, so whatever a step does to it takes effect."""
        rule = self.rule_for(transform)
        if type(rule) is str:
            return self.as_before(transform, rule, image)
        if type(rule) is not Rule:
            return rule.run(transform, image, self.through)
        if type(image) is not Deferred and rule.on_sample and isinstance(image, SAMPLES):
            return self.on_sample(rule, transform, (image,))
        start = image if type(image) is Deferred else self.start(image)
        if isinstance(start, str):
            return self.as_before(transform, start, image)
        plan = start.plans[0]
        if plan.kind in _TV_TENSORS and not isinstance(transform, v2.Transform):
            return self.as_before(transform, "v1 gets a tv_tensor", image)
        if rule.call is None:
            return self.as_before(transform, "it is for samples with boxes", image)
        if rule.objection and (reason := rule.objection(transform, plan)):
            return self.as_before(transform, reason, image)
        return rule.call(transform, start, self.apply)

    def call(self, transform: Any, /, *arguments: Any) -> Any:
        """As `through`, with any number of arguments."""
        if len(arguments) == 1:
            return self.through(transform, *arguments)
        rule = self.rule_for(transform)
        if type(rule) is Rule and rule.on_sample:
            return self.on_sample(rule, transform, arguments)
        if isinstance(rule, Container) and isinstance(transform, v2.Transform):
            return rule.run_unpacking(transform, arguments, self.call_inside)
        return self.as_before(transform, rule if type(rule) is str else NOT_ALONE, *arguments)

    def call_inside(self, transform: Any, /, *arguments: Any) -> Any:
        """The container unpacks the result."""
        return deferred.real(self.call(transform, *arguments))

    def start(self, image: Any) -> Deferred | str:
        if reason := sources.objection(image, takes_gpu=self.device is not None):
            return reason
        start = Deferred.of(image, self.calls)
        start.plans[0].source.postpones = self.postpones
        return start

    def apply(self, step: Step, image: Any) -> Any:
        if step.is_in_place and not (type(image) is Deferred and image.is_new):
            self.secure_results()
        return deferred.apply(step, image, self.calls, self.device is not None, False)

    def as_before(self, transform: Any, reason: str, /, *arguments: Any) -> Any:
        arguments = self.resolved((*map(deferred.real, arguments),))
        self.secure_results()
        self.calls.passed[name_of(transform), reason] += 1
        return transform(*arguments)

    def finish(self, image: Any) -> Any:
        return move(image.result(self.device) if type(image) is Deferred else image, self.device)

    def hand_over(self, image: Any, is_contiguous: bool = True) -> Any:
        """The caller's result. Unless it `is_contiguous`, with the library's strides."""
        if self.leaves is not None:
            finish = functools.partial(self.hand_over, is_contiguous=is_contiguous)
            return move(self.resolved(image, finish), self.device)
        if self.promises and (handle := promise(image, is_contiguous)) is not None:
            return handle
        return self.finish(image) if is_contiguous else deferred.real(image)

    def secure_results(self) -> None:
        """Before code that we don't know runs, and might change their sources, or the pipeline."""
        self.rules.clear()
        for i in range(self.safe, len(self.results)):
            if type(image := self.results[i]) is not Deferred:
                continue
            plan = image.plans[0]
            is_small = math.prod(plan.source.whole[2:]) <= 2 * math.prod(plan.canvas)
            is_cheap = is_small or plan.source.file
            if image.is_new and is_cheap and image.pays():  # a replay would read steps anew
                plan.source.keep()  # and so it still shares a pass with the others
            else:
                self.results[i] = self.finish(image)
        self.safe = len(self.results)

    def stack(self, transform: Any, images: Iterable[Any]) -> Tensor:
        is_lazy = lists.is_lazy(images)
        self.postpones = fetch.postpones_for(self.device)
        for i, image in enumerate(images):
            if not isinstance(image, Image) and files.is_file(image):
                file = files.file_of(image, f"image {i}", copy=True)
                place = resolve(self.device or CPU)
                obstacle = None if self.postpones() else by_kernels.obstacle(place)
                image = postponed.opened(file, obstacle)
            result = self.through(transform, image)
            if is_lazy and not (type(result) is Deferred and result.is_new):
                result = deferred.real(result)
                result = result.clone() if isinstance(result, Tensor) else result
            self.results.append(result)
            if is_lazy:
                self.secure_results()
        check_stackable(self.results)
        batch = moves.stack(self.results, torch.stack)
        if batch is None:
            return torch.stack([self.hand_over(result) for result in self.results])
        kinds = {plan.kind for plan in batch.plans}
        if kinds != {Tensor}:  # `tv_tensors.set_return_type` decides
            kind = type(torch.stack([torch.empty(0).as_subclass(kind) for kind in kinds]))
            batch.plans = [batch.plans[0].but(kind=kind), *batch.plans[1:]]
        return self.hand_over(batch)


def check_stackable(results: list[Any]) -> None:
    if not results:
        raise ValueError("images is empty, so the result has no shape; pass at least one image")
    for i, result in enumerate(results):
        kind = result.plans[0].kind if type(result) is Deferred else type(result)
        if not issubclass(kind, Tensor):
            raise TypeError(f"batch needs a pipeline that gives tensors, got {kind.__name__}")
        if result.shape != results[0].shape:
            raise ValueError(
                f"images must give results of one shape, but image {i} gives "
                f"{list(result.shape)} and image 0 {list(results[0].shape)}"
            )
